// The run-time choice among the builds of the kernels in kernels/vector/.
#pragma once

#include <string>
#include <vector>

namespace monge {

// Those that this processor can run, the fastest last.
std::vector<std::string> instruction_sets();
// The fastest is in use unless this is called. Throws std::invalid_argument for any other name.
void use_instruction_set(const std::string& name);
int instruction_set_index();
// Whether the processor adds vectors in units apart from those that multiply them, as AMD's do.
bool has_spare_adders();
// Whether one AVX-512 instruction multiplies 16-bit integers and adds them to a total (VNNI).
bool has_fused_integers();

}  // namespace monge

// Declares `Table<T> name<T>()`, the build of a table of kernels for the instruction set in use.
// The file in kernels/vector/ defines it as `name` in the namespace monge::MONGE_ISA.
#define MONGE_DECLARE_BUILD(isa, Table, name) \
  namespace isa {                             \
  template <class T>                          \
  const Table<T>& name();                     \
  }
#if defined(__x86_64__)
#define MONGE_DISPATCH(Table, name)                                                        \
  MONGE_DECLARE_BUILD(baseline, Table, name)                                               \
  MONGE_DECLARE_BUILD(avx2, Table, name)                                                   \
  MONGE_DECLARE_BUILD(avx512, Table, name)                                                 \
  template <class T>                                                                       \
  const Table<T>& name() {                                                                 \
    const int index = instruction_set_index();                                             \
    return index == 2 ? avx512::name<T>() : index ? avx2::name<T>() : baseline::name<T>(); \
  }
#else
#define MONGE_DISPATCH(Table, name)          \
  MONGE_DECLARE_BUILD(baseline, Table, name) \
  template <class T>                         \
  const Table<T>& name() {                   \
    return baseline::name<T>();              \
  }
#endif
