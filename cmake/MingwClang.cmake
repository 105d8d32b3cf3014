# As Mingw.cmake, with Clang. Only scripts/lint.sh uses it.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(CMAKE_C_COMPILER clang-22)
set(CMAKE_CXX_COMPILER clang++-22)
set(CMAKE_RC_COMPILER x86_64-w64-mingw32-windres)
foreach(language C CXX ASM)
    set(CMAKE_${language}_COMPILER_TARGET x86_64-w64-mingw32)
    # The two macros keep mingw-w64's intrin.h from clashing with Clang's.
    set(CMAKE_${language}_FLAGS_INIT "-Wno-unknown-warning-option -D__INTRINSIC_DEFINED___cpuidex \
        -D_CLANG_DISABLE_CRT_DEPRECATION_WARNINGS")
endforeach()
