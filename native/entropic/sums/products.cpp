#include "entropic/sums/products.hpp"

#include "geometry/tiles.hpp"
#include "support/recycling.hpp"

namespace monge {
namespace {

// The values as [channels / kPanel][columns][kPanel], padded with zeros.
template <class T>
Recycled<T> in_panels(const T* values, int columns, int channels) {
  const std::size_t length = round_up(columns, kPanel);
  Recycled<T> panels(length * round_up(channels, kPanel), T(0));
  for (std::size_t j = 0; j < std::size_t(columns); ++j) {
    for (int k = 0; k < channels; k += kPanel) {
      std::copy_n(values + j * channels + k, std::min(kPanel, channels - k),
                  &panels[k * length + j * kPanel]);
    }
  }
  return panels;
}

}  // namespace

template <class T>
void write_product(const Gibbs& gibbs, View offsets, const T* values, int channels, T* result,
                   const Context& context) {
  const Geometry& geometry = gibbs.geometry;
  const auto scores = geometry.double_scores(gibbs.bias, gibbs.scale, gibbs.accuracy);
  const Recycled<T> panels = in_panels(values, geometry.columns, channels);
  const std::size_t length = round_up(geometry.columns, kPanel);
  const auto multiply_band = [&](Band band) {
    const int height = band.end - band.begin;
    T* totals = result + std::size_t(band.begin) * channels;
    std::fill_n(totals, std::size_t(height) * channels, T(0));
    Aligned<T> block(kBandRows * kTileColumns, T(0)), part(kBandRows * kPanel);
    for_each_stretch(*scores, band, geometry.columns, [&](const Stretch<double>& s) {
      gibbs_kernels<double>().raise(s.scores, s.width, -(offsets[s.row] + scores->shift[s.row]),
                                    -kInfinity);
      std::copy_n(s.scores, s.width, &block[(s.row - band.begin) * s.width]);
      if (s.row + 1 < band.end) return;
      for (int k = 0; k < channels; k += kPanel) {
        const T* panel = &panels[k * length + std::size_t(s.column) * kPanel];
        const T* next = k + kPanel < channels ? panel + kPanel * length : panel;
        gibbs_kernels<T>().multiply_matrices(block.data(), panel, next, round_up(height, 4),
                                             s.width, kPanel, part.data());
        const int count = std::min(kPanel, channels - k);
        for (std::size_t r = 0; r < std::size_t(height); ++r) {
          for (int c = 0; c < count; ++c) totals[r * channels + k + c] += part[r * kPanel + c];
        }
      }
    });
  };
  for_each_band(geometry, context, multiply_band, 1 + channels / 16.0);
}
template void write_product(const Gibbs&, View, const float*, int, float*, const Context&);
template void write_product(const Gibbs&, View, const double*, int, double*, const Context&);

}  // namespace monge
