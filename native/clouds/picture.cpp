#include "clouds/picture.hpp"

#include <algorithm>
#include <cmath>

namespace monge {
namespace {

// Each pixel is the mean of this many samples across and up, which smooths the edges.
constexpr int kSamples = 2;
// A sample on an edge belongs to both of its faces, so that rounding leaves no crack.
constexpr double kOverlap = 1e-9;

struct Sample {
  float nearness = -std::numeric_limits<float>::infinity();
  std::array<std::uint8_t, 4> color{};  // the last is 1 once it is painted
};

class Canvas {
 public:
  Canvas(int width, int height)
      : width_(kSamples * width),
        height_(kSamples * height),
        samples_(std::size_t(width_) * height_) {}

  // The rows of `corners` and `colors` are the three vertices.
  void paint(const Matrix3& corners, const Matrix3& colors) {
    auto [x, y, z] = transposed(corners);
    for (int k = 0; k < 3; ++k) x[k] = kSamples * x[k] - 0.5, y[k] = kSamples * y[k] - 0.5;
    const double area = (x[1] - x[0]) * (y[2] - y[0]) - (x[2] - x[0]) * (y[1] - y[0]);
    if (!std::isnormal(area)) return;
    // How each corner's share changes with a step to the right, and with a step up.
    const Point3 across = plus({}, 1 / area, {y[1] - y[2], y[2] - y[0], y[0] - y[1]});
    const Point3 up = plus({}, 1 / area, {x[2] - x[1], x[0] - x[2], x[1] - x[0]});
    const Point3 runs{1 / across[0], 1 / across[1], 1 / across[2]};
    const Matrix3 channels = transposed(colors);
    const auto [left, right] = covered(x, width_);
    const auto [bottom, top] = covered(y, height_);
    for (int row = bottom; row < top; ++row) {
      const Point3 in_row = plus({1, 0, 0}, row - y[0], up);
      // The columns in which no share is negative.
      double from = left, to = right - 1;
      for (int k = 0; k < 3; ++k) {
        const double edge = x[0] - (in_row[k] + kOverlap) * runs[k];
        if (across[k] > 0) from = std::max(from, edge);
        if (across[k] < 0) to = std::min(to, edge);
        if (across[k] == 0 && in_row[k] < -kOverlap) to = -1;
      }
      if (!(from <= to)) continue;
      for (int column = int(from) + (int(from) < from); column <= int(to); ++column) {
        const Point3 shares = plus(in_row, column - x[0], across);
        Sample& sample = samples_[std::size_t(row) * width_ + column];
        const auto nearness = float(dot(shares, z));
        if (nearness < sample.nearness) continue;
        const auto [r, g, b] = plus({0.5, 0.5, 0.5}, 255, times(channels, shares));
        sample = {nearness, {std::uint8_t(int(r)), std::uint8_t(int(g)), std::uint8_t(int(b)), 1}};
      }
    }
  }

  std::vector<std::uint8_t> pixels() const {
    std::vector<std::uint8_t> pixels(4 * samples_.size() / (kSamples * kSamples));
    std::uint8_t* pixel = pixels.data();
    for (std::size_t row = 0; row < std::size_t(height_); row += kSamples) {
      for (int column = 0; column < width_; column += kSamples, pixel += 4) {
        std::array<int, 4> sums{};
        for (int i = 0; i < kSamples * kSamples; ++i) {
          const Sample& sample = samples_[(row + i / kSamples) * width_ + column + i % kSamples];
          for (int k = 0; k < 4; ++k) sums[k] += sample.color[k];
        }
        if (sums[3] == 0) {
          pixel[0] = pixel[1] = pixel[2] = 255;  // for formats that know no opacity
          continue;
        }
        const float share = 1.0f / float(sums[3]);
        for (int k = 0; k < 3; ++k) pixel[k] = std::uint8_t(float(sums[k]) * share + 0.5f);
        pixel[3] = std::uint8_t(255 * sums[3] / (kSamples * kSamples));
      }
    }
    return pixels;
  }

 private:
  // The first sample within the coordinates' range, and the one after the last.
  static std::pair<int, int> covered(const Point3& coordinates, double count) {
    const auto [low, high] = std::ranges::minmax(coordinates);
    return {int(std::ceil(std::clamp(low, 0.0, count))), int(std::clamp(high + 1, 0.0, count))};
  }

  const int width_, height_;
  std::vector<Sample> samples_;
};

}  // namespace

std::vector<std::uint8_t> picture_of(const Mesh& mesh, std::span<const Point3> colors, int width,
                                     int height) {
  Canvas canvas(width, height);
  for (const auto& [a, b, c] : mesh.faces) {
    canvas.paint({mesh.vertices[a], mesh.vertices[b], mesh.vertices[c]},
                 {colors[a], colors[b], colors[c]});
  }
  return canvas.pixels();
}

}  // namespace monge
