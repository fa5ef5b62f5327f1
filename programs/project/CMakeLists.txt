# An ordinary CMake project. For Z:
#
#   cmake -B build --toolchain "$(zsim cc -print-file-name=zsim.cmake)"
#   cmake --build build && ctest --test-dir build

cmake_minimum_required(VERSION 3.21)
project(checksum C)

add_library(crc src/crc.c)
target_include_directories(crc PUBLIC include)
target_compile_features(crc PUBLIC c_std_99)

add_executable(checksum src/main.c)
target_link_libraries(checksum crc)
install(TARGETS checksum)

enable_testing()
add_executable(check tests/check.c)
target_link_libraries(check crc)
add_test(NAME check COMMAND check)
add_test(NAME checksum COMMAND checksum 123456789)
set_tests_properties(checksum PROPERTIES PASS_REGULAR_EXPRESSION cbf43926)
