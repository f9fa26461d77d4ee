#include "kernels/instruction_set.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <algorithm>
#include <atomic>
#include <stdexcept>

namespace monge {

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names{"baseline"};
#if defined(__x86_64__)
  // __builtin_cpu_supports would need a library that Clang does not link on Windows.
  const auto has = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };
  unsigned a, b, c, d, kept_by_system;
  if (!__get_cpuid(1, &a, &b, &c, &d) || !has(c, bit_OSXSAVE | bit_AVX | bit_FMA)) return names;
  __asm__ volatile("xgetbv" : "=a"(kept_by_system), "=d"(d) : "c"(0));
  constexpr unsigned kAvxRegisters = 0x06, kAvx512Registers = 0xe6;
  if (!__get_cpuid_count(7, 0, &a, &b, &c, &d)) return names;
  if (!has(b, bit_AVX2) || !has(kept_by_system, kAvxRegisters)) return names;
  names.push_back("avx2");
  if (has(b, bit_AVX512F | bit_AVX512DQ | bit_AVX512VL | bit_AVX512BW) &&
      has(kept_by_system, kAvx512Registers)) {
    names.push_back("avx512");
  }
#endif
  return names;
}

namespace {
std::atomic<int> in_use{int(instruction_sets().size()) - 1};
}

void use_instruction_set(const std::string& name) {
  const auto names = instruction_sets();
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) {
    throw std::invalid_argument("this processor cannot run the instruction set " + name);
  }
  in_use = int(found - names.begin());
}

int instruction_set_index() { return in_use.load(std::memory_order_relaxed); }

bool has_spare_adders() {
#if defined(__x86_64__)
  static const bool is_amd = [] {
    unsigned a, maker, c, d;
    return __get_cpuid(0, &a, &maker, &c, &d) && maker == signature_AMD_ebx;
  }();
  return is_amd;
#else
  return false;
#endif
}

bool has_fused_integers() {
#if defined(__x86_64__)
  static const bool has_vnni = [] {
    unsigned a, b, features, d;
    return __get_cpuid_count(7, 0, &a, &b, &features, &d) && (features & bit_AVX512VNNI);
  }();
  return has_vnni;
#else
  return false;
#endif
}

}  // namespace monge
