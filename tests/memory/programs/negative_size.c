#include "case.h"

CASE(of_malloc) {
    return keep((long)block(HIDE(-5)));
}
