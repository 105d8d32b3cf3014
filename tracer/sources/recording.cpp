#include "tracer/sources/recording.h"

#include "tracer/base/error.h"
#include "tracer/base/files.h"
#include "tracer/decode/pt_counter.h"

namespace branchfuzz {

void play_recording(const RecordingSpec& spec, ModuleSet& modules, TraceSink& sink) {
    CodeLayout layout;
    for (const RecordingSpec::Image& image : spec.images) {
        Bytes code = read_file(image.file);
        const std::size_t size = code.size();
        layout.add(image.address, size,
                   {modules.add({image.file.filename(), ElfImage::of_code(std::move(code))}), 0});
    }
    PtCounter counter(modules);
    counter.set_layout(layout);
    counter.feed(read_file(spec.trace));
    const bool whole = counter.finish() == 0;
    sink.on_run_end(0, {.trace_whole = whole, .input_touched = true}, counter.counts());
}

}  // namespace branchfuzz
