#include "tests/support/paths.h"

#include <fcntl.h>

#include <cstdlib>

#include "tracer/base/error.h"

namespace branchfuzz::testing {

std::string read_text(const fs::path& path) {
    return std::string(as_text(read_file(path)));
}

TempFolder::TempFolder(const fs::path& parent) {
    std::string name = parent / "branchfuzz-test.XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw Error("cannot create {}: {}", name, errno_text());
    path_ = name;
}

TempFolder::~TempFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
}

std::string TempFolder::write(const fs::path& name, std::string_view content) const {
    const fs::path file = path_ / name;
    fs::create_directories(file.parent_path());
    write_all(open_for_writing(file, O_TRUNC).get(), as_bytes(content), file);
    return file;
}

}  // namespace branchfuzz::testing
