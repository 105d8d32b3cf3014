#pragma once

#include <cstddef>

namespace branchfuzz {

/// A zeroed System V segment. It goes away with its last user, however that ends.
class SharedMemory {
public:
    explicit SharedMemory(std::size_t size);
    SharedMemory(const SharedMemory&) = delete;
    SharedMemory& operator=(const SharedMemory&) = delete;
    ~SharedMemory();

    [[nodiscard]] int id() const { return id_; }
    [[nodiscard]] void* data() const { return data_; }

private:
    int id_;
    void* data_;
};

}  // namespace branchfuzz
