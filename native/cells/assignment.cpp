#include "cells/assignment.hpp"

#include <algorithm>
#include <stdexcept>

#include "kernels/cells.hpp"

namespace monge {
namespace {

constexpr std::size_t kCellsInTask = 128 * kCellsInTile;

Vector mean_of(View centers, std::size_t dim) {
  Vector mean(dim);
  const double share = double(dim) / double(centers.size());
  for (std::size_t i = 0; i < centers.size(); ++i) mean[i % dim] += share * centers[i];
  return mean;
}

// As the kernel reads them. Those that fill up the last group can never win.
std::vector<float> packed(View centers, View tolls, View origin, double unit) {
  const std::size_t dim = origin.size();
  std::vector<float> rows;
  for (std::size_t j = 0; j < tolls.size(); ++j) {
    double offset = tolls[j] / unit / unit;
    for (std::size_t k = 0; k < dim; ++k) {
      const double coordinate = (centers[j * dim + k] - origin[k]) / unit;
      rows.push_back(float(coordinate));
      offset += coordinate * coordinate;
    }
    rows.push_back(float(-offset / 2));
  }
  for (std::size_t j = tolls.size(); j % kCentersAtOnce; ++j) {
    rows.insert(rows.end(), dim, 0.0f);
    rows.push_back(-std::numeric_limits<float>::infinity());
  }
  return rows;
}

}  // namespace

template <class T>
Aligned<float> arcsinh_columns(Cells<T> cells, std::span<const int> columns, double cofactor) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  const double factor = 1 / cofactor;
  Aligned<float> result(cells.count * columns.size());
  float* next = result.data();
  for (std::size_t i = 0; i < cells.count; ++i) {
    const T* row = cells.row(i);
    for (const int column : columns) {
      *next++ = float(std::clamp(row[column] * factor, -kLargest, kLargest));
    }
  }
  cell_kernels<float>().arcsinh(result.data(), result.size());
  return result;
}

template <class T>
Aligned<std::int32_t> assign_cells(Cells<T> cells, std::span<const int> columns, View centers,
                                   View tolls, double unit, const Context& context) {
  const std::size_t dim = columns.size();
  const Vector origin = mean_of(centers, dim);
  const std::vector<float> rows = packed(centers, tolls, origin, unit);
  const int n_centers = int(rows.size() / (dim + 1));
  const double factor = 1 / unit;
  Aligned<std::int32_t> labels(cells.count);
  const std::size_t tasks = (cells.count + kCellsInTask - 1) / kCellsInTask;
  context.parallel_for(tasks, double(cells.count) * double(rows.size()), [&](std::size_t task) {
    context.poll();
    Aligned<float> tile(dim * kCellsInTile, 0.0f);
    float indices[kCellsInTile];
    const std::size_t end = std::min(cells.count, (task + 1) * kCellsInTask);
    for (std::size_t first = task * kCellsInTask; first < end; first += kCellsInTile) {
      const std::size_t filled = std::min<std::size_t>(kCellsInTile, end - first);
      for (std::size_t k = 0; k < dim; ++k) {
        const T* source = cells.row(first) + columns[k];
        float* target = tile.data() + k * kCellsInTile;
        const double middle = origin[k];
        for (std::size_t i = 0; i < filled; ++i) {
          target[i] = float((source[i * cells.width] - middle) * factor);
        }
      }
      cell_kernels<float>().best(tile.data(), int(dim), rows.data(), n_centers, indices);
      for (std::size_t i = 0; i < filled; ++i) labels[first + i] = std::int32_t(indices[i]);
    }
  });
  return labels;
}

template <class T>
Vector sum_cells(Cells<T> cells, const std::int32_t* labels, const double* weights,
                 std::size_t count) {
  Vector sums(count * (cells.width + 1));
  for (std::size_t i = 0; i < cells.count; ++i) {
    if (std::size_t(labels[i]) >= count) throw std::invalid_argument("a label is out of range");
    const T* row = cells.row(i);
    const double weight = weights[i];
    double* sum = sums.data() + labels[i] * (cells.width + 1);
    for (std::size_t k = 0; k < cells.width; ++k) sum[k] += weight * row[k];
    sum[cells.width] += weight;
  }
  return sums;
}

#define MONGE_INSTANTIATE(T)                                                                      \
  template Aligned<float> arcsinh_columns(Cells<T>, std::span<const int>, double);                \
  template Aligned<std::int32_t> assign_cells(Cells<T>, std::span<const int>, View, View, double, \
                                              const Context&);                                    \
  template Vector sum_cells(Cells<T>, const std::int32_t*, const double*, std::size_t);
MONGE_INSTANTIATE(float)
MONGE_INSTANTIATE(double)

}  // namespace monge
