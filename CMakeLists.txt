cmake_minimum_required(VERSION 3.20)
project(monge LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang|IntelLLVM")
  message(FATAL_ERROR "The vector kernels need GCC or Clang. With Visual Studio, install its "
                      "component 'C++ Clang tools for Windows'.")
endif()

if(MSVC)  # clang-cl, which takes GCC's flags behind a prefix
  set(flag_prefix /clang:)
endif()
function(add_compiler_flags target)
  set(flags -Wall -Wextra -fno-math-errno ${ARGN})
  list(TRANSFORM flags PREPEND "${flag_prefix}")
  target_compile_options(${target} PRIVATE ${flags})
endfunction()

find_package(Threads REQUIRED)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

set(MONGE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
if(MONGE_SANITIZE)
  add_compile_options(-fsanitize=${MONGE_SANITIZE} -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${MONGE_SANITIZE})
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS native/*.cpp)
list(FILTER sources EXCLUDE REGEX "native/(bindings|kernels/vector)/[^/]*$")
add_library(engine STATIC ${sources})
target_include_directories(engine PUBLIC native)
target_link_libraries(engine PUBLIC Threads::Threads)
# The compensated sums rely on every operation being rounded as written.
add_compiler_flags(engine -ffp-contract=off)

# The vector kernels are compiled once per instruction set, and one set is chosen at run time.
file(GLOB vector_sources CONFIGURE_DEPENDS native/kernels/vector/*.cpp)
set_source_files_properties(native/kernels/vector/distances.cpp
                            PROPERTIES COMPILE_OPTIONS ${flag_prefix}-ffp-contract=off)
function(add_instruction_set name)
  add_library(${name} OBJECT ${vector_sources})
  target_include_directories(${name} PRIVATE native)
  target_compile_definitions(${name} PRIVATE MONGE_ISA=${name})
  add_compiler_flags(${name} -ffp-contract=fast ${ARGN})
  target_sources(engine PRIVATE $<TARGET_OBJECTS:${name}>)
endfunction()
add_instruction_set(baseline)
# The compiler knows the target. CMake may name the host, as when a Mac builds for the other kind.
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" MONGE_FOR_X86)
if(MONGE_FOR_X86)
  add_instruction_set(avx2 -mavx2 -mfma)
  add_instruction_set(avx512 -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma)
endif()

file(GLOB bindings CONFIGURE_DEPENDS native/bindings/*.cpp)
nanobind_add_module(_core NOMINSIZE ${bindings})
target_link_libraries(_core PRIVATE engine)
install(TARGETS _core LIBRARY DESTINATION monge)
