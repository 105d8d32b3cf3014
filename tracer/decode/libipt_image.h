#pragma once

#include <intel-pt.h>

#include <map>
#include <memory>

#include "tracer/base/descriptor.h"
#include "tracer/decode/code_layout.h"
#include "tracer/image/module_set.h"

namespace branchfuzz {

/// A layout's code in the form that libipt's block decoder needs, which is sections of files.
/// Sections keep what libipt has learnt about them from one layout to the next.
class LibiptImage {
public:
    explicit LibiptImage(const ModuleSet& modules);

    void set_layout(const CodeLayout& layout);
    [[nodiscard]] pt_image* get() const { return image_.get(); }

private:
    /// A file in memory with the module's code at its offsets. The module's own file may have
    /// changed.
    std::string file_of(ModuleId id);

    const ModuleSet& modules_;
    std::map<ModuleId, Descriptor> files_;
    std::unique_ptr<pt_image_section_cache, void (*)(pt_image_section_cache*)> sections_;
    std::unique_ptr<pt_image, void (*)(pt_image*)> image_;
};

}  // namespace branchfuzz
