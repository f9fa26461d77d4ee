// A sample that stands for a weighted set.
#pragma once

#include <cmath>
#include <numeric>
#include <span>
#include <vector>

namespace monge {

struct Sample {
  std::vector<int> indices, counts;
};

// One draw from each of `count` equal stretches of the mass. The place of the draw moves by the
// golden ratio, which keeps the sample out of step with the rows of an image.
template <class T>
Sample sample_by_mass(std::span<const T> masses, int count) {
  const double share = std::accumulate(masses.begin(), masses.end(), 0.0) / count;
  Sample sample;
  double passed = 0;
  for (int k = 0, index = -1; k < count; ++k) {
    const double mark = share * (k + 0.999 * std::fmod(k * 0.6180339887, 1.0));
    while (passed <= mark && index + 1 < std::ssize(masses)) passed += double(masses[++index]);
    if (sample.indices.empty() || sample.indices.back() != index) {
      sample.indices.push_back(index);
      sample.counts.push_back(0);
    }
    ++sample.counts.back();
  }
  return sample;
}

}  // namespace monge
