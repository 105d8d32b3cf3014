#include "engine/coverage/parallel.h"

#include <oneapi/tbb/parallel_for.h>

#include "tracer/base/interrupt.h"

namespace branchfuzz {

void for_each_index(std::size_t count, const std::function<void(std::size_t)>& work) {
    tbb::parallel_for(std::size_t{0}, count, [&](std::size_t index) {
        throw_if_interrupted();
        work(index);
    });
}

}  // namespace branchfuzz
