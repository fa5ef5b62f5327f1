# Builds a CMake project with zsim, and runs its tests in the simulator.
#
#   cmake -B build --toolchain "$(zsim cc -print-file-name=zsim.cmake)" [-DZSIM_MACHINE=z24]
#
# ZSIM          the zsim program, if it is not on the PATH
# ZSIM_MACHINE  a preset, or the absolute path of a machine file
# ZSIM_RUN      flags for `zsim run`; by default a test can reach its working folder

set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR z)

find_program(ZSIM zsim REQUIRED)
set(ZSIM_MACHINE z32 CACHE STRING "The preset or machine file to compile for")
set(ZSIM_RUN "--quiet --dir ." CACHE STRING "Flags for zsim run")
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES ZSIM ZSIM_MACHINE ZSIM_RUN)

set(CMAKE_C_COMPILER "${ZSIM}" cc)
set(CMAKE_ASM_COMPILER "${ZSIM}" cc)
set(CMAKE_AR "${ZSIM}" CACHE FILEPATH "The archiver")
foreach(tool NM OBJDUMP RANLIB STRIP)
  string(TOLOWER ${tool} name)
  execute_process(COMMAND "${ZSIM}" cc -print-prog-name=${name} OUTPUT_VARIABLE script OUTPUT_STRIP_TRAILING_WHITESPACE)
  set(CMAKE_${tool} "${script}")
endforeach()
# CMake appends the program and its arguments, and zsim wants `--` between them.
set(CMAKE_CROSSCOMPILING_EMULATOR sh -c "exec \"${ZSIM}\" run ${ZSIM_RUN} \"$0\" -- \"$@\"")

foreach(language C ASM)
  set(CMAKE_${language}_FLAGS_INIT "--machine \"${ZSIM_MACHINE}\"")
  set(CMAKE_${language}_ARCHIVE_CREATE "<CMAKE_AR> ar qc <TARGET> <OBJECTS>")
  set(CMAKE_${language}_ARCHIVE_APPEND "<CMAKE_AR> ar q <TARGET> <OBJECTS>")
  set(CMAKE_${language}_ARCHIVE_FINISH "")
endforeach()

# The host's libraries and headers are of no use to Z.
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
