// Computes as TensorFlow's kernels do, on a release's own Eigen, and compares with plain loops.
// The inputs are small whole numbers, so every right answer is exact in every type.
#include <algorithm>
#include <complex>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/numeric/int128.h"
#include "absl/time/civil_time.h"
#include "check.h"
#include "tensorflow/core/framework/numeric_types.h"
#include "tensorflow/core/lib/random/random_distributions.h"
#ifdef SPATIAL_CONVOLUTIONS
#include SPATIAL_CONVOLUTIONS
#endif

template <typename T, int Rank>
using Tensor = Eigen::Tensor<T, Rank, Eigen::RowMajor>;
template <typename T, int Rank>
using Input = Eigen::TensorMap<Eigen::Tensor<const T, Rank, Eigen::RowMajor>, Eigen::Aligned>;
using Pair = Eigen::array<Eigen::IndexPair<Eigen::Index>, 1>;

// They leave every kind of remainder in rows, columns and depth.
static const int kSizes[][3] = {{1, 9, 7},    {2, 3, 2},    {5, 4, 6},   {7, 13, 3},
                                {16, 16, 16}, {19, 33, 17}, {35, 8, 41}, {67, 21, 70}};

static int Noise(long index, int seed) { return ((index + seed) * 2654435761u >> 9) % 5 - 2; }

template <typename T>
struct Number {
  static T Of(long index, int seed) { return T(float(Noise(index, seed))); }
  static std::complex<double> Wide(T value) { return float(value); }
};
template <typename T>
struct Number<std::complex<T>> {
  static std::complex<T> Of(long i, int seed) { return {T(Noise(i, seed)), T(Noise(i, seed + 7))}; }
  static std::complex<double> Wide(std::complex<T> value) { return {value.real(), value.imag()}; }
};

template <typename T>
void Fill(T* data, long size, int seed) {
  for (long index = 0; index < size; ++index) data[index] = Number<T>::Of(index, seed);
}

template <typename T>
void CheckProduct(const char* what, const T* a, const T* b, const T* out, const int* size, int flip) {
  const int m = size[0], k = size[1], n = size[2];
  for (int at = 0; at < m * n; ++at) {
    std::complex<double> sum, found = Number<T>::Wide(out[at]);
    for (int i = at / n, j = at % n, d = 0; d < k; ++d) {
      sum += Number<T>::Wide(a[flip & 1 ? d * m + i : i * k + d]) *
             Number<T>::Wide(b[flip & 2 ? j * k + d : d * n + j]);
    }
    Check(what, at, found.real(), sum.real());
    Check(what, at, found.imag(), sum.imag());
  }
}

// MatMul, with each side as it is and transposed.
template <typename T>
void Contraction(const char* what) {
  for (const auto& size : kSizes) {
    for (int flip = 0; flip < 4; ++flip) {
      const int m = size[0], k = size[1], n = size[2];
      Tensor<T, 2> a(flip & 1 ? k : m, flip & 1 ? m : k), b(flip & 2 ? n : k, flip & 2 ? k : n);
      Tensor<T, 2> out(m, n);
      Fill(a.data(), a.size(), 1);
      Fill(b.data(), b.size(), 2);
      const Pair pair{{{flip & 1 ? 0 : 1, flip & 2 ? 1 : 0}}};
      out = Input<T, 2>(a.data(), a.dimensions()).contract(Input<T, 2>(b.data(), b.dimensions()), pair);
      CheckProduct(what, a.data(), b.data(), out.data(), size, flip);
    }
  }
}

// BatchMatMul, for small matrices.
template <typename T>
void Product(const char* what) {
  using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  for (const auto& size : kSizes) {
    Matrix a(size[0], size[1]), b(size[1], size[2]), out(size[0], size[2]);
    Fill(a.data(), a.size(), 3);
    Fill(b.data(), b.size(), 4);
    out.noalias() = a * b;
    CheckProduct(what, a.data(), b.data(), out.data(), size, 0);
  }
}

// Conv2D of two images, with a 3x3 window and SAME padding.
void Convolution(int channels, int filters) {
  const int batch = 2, side = 7;
  Tensor<float, 4> image(batch, side, side, channels), window(3, 3, channels, filters);
  Tensor<float, 4> out(batch, side, side, filters);
  Fill(image.data(), image.size(), 5);
  Fill(window.data(), window.size(), 6);
  const Input<float, 4> x(image.data(), image.dimensions()), w(window.data(), window.dimensions());
#ifdef SPATIAL_CONVOLUTIONS
  out = Eigen::SpatialConvolution(x, w);
#else  // The wheel lacks that header, which is made of these.
  using Flat = Eigen::DSizes<Eigen::Index, 2>;
  out = x.extract_image_patches(3, 3)
            .reshape(Flat(batch * side * side, 9 * channels))
            .contract(w.reshape(Flat(9 * channels, filters)), Pair{{{1, 0}}})
            .reshape(out.dimensions());
#endif
  for (int at = 0; at < out.size(); ++at) {
    const int f = at % filters, column = at / filters % side, row = at / filters / side % side;
    double sum = 0;
    for (int tap = 0; tap < 9; ++tap) {
      const int r = row + tap / 3 - 1, c = column + tap % 3 - 1;
      for (int d = 0; d < channels && r >= 0 && c >= 0 && r < side && c < side; ++d) {
        sum += image(at / filters / side / side, r, c, d) * window(tap / 3, tap % 3, d, f);
      }
    }
    Check("the convolution", at, out.data()[at], sum);
  }
}

// QuantizeV2 and Requantize, whose casts have vector code of their own on x86.
template <typename From, typename To>
void Cast(const char* what, int lowest) {
  Tensor<From, 1> numbers(200);
  for (int at = 0; at < 200; ++at) numbers(at) = From(lowest + at);
  const Tensor<To, 1> out = numbers.template cast<To>();
  for (int at = 0; at < 200; ++at) Check(what, at, out(at).value, lowest + at);
}

// Elementwise code and a reduction on halves, which are the CPU's own type where it has fp16.
void Halves() {
  Tensor<Eigen::half, 1> a(37), b(37);
  Fill(a.data(), 37, 8);
  Fill(b.data(), 37, 9);
  const Tensor<float, 1> out = (a * b + a.cwiseMax(b)).cast<float>();
  const Tensor<Eigen::half, 0> total = a.sum();
  double sum = 0;
  for (int at = 0; at < 37; sum += Noise(at++, 8)) {
    const int x = Noise(at, 8), y = Noise(at, 9);
    Check("half's arithmetic", at, out(at), x * y + std::max(x, y));
  }
  Check("half's sum", 0, float(total()), sum);

  tensorflow::random::PhiloxRandom bits(1);
  const auto drawn = tensorflow::random::UniformDistribution<decltype(bits), Eigen::half>()(&bits);
  for (int at = 0; at < 4; ++at) Check("a random half", at, std::floor(float(drawn[at])), 0);
}

int main() {
  Contraction<float>("the float contraction");
  Product<Eigen::half>("the half product");
#ifdef __powerpc64__  // Only there does Eigen have a matrix product of its own for each type.
  Product<float>("the float product");
  Product<double>("the double product");
  Product<std::complex<float>>("the complex product");
#ifdef EIGEN_BFLOAT16_H
  Contraction<Eigen::bfloat16>("the bfloat16 contraction");
#endif
#endif
  Convolution(3, 5);
  Convolution(16, 19);
  Cast<float, Eigen::QInt8>("the cast of float to qint8", -100);
  Cast<float, Eigen::QInt16>("the cast of float to qint16", -100);
  Cast<Eigen::QInt32, Eigen::QInt8>("the cast of qint32 to qint8", -100);
  Cast<Eigen::QInt32, Eigen::QUInt8>("the cast of qint32 to quint8", 0);
  Halves();
  const absl::uint128 square = absl::uint128(1ull << 40) * (1ull << 40);
  Check("Abseil's uint128", 0, absl::Uint128High64(square), 1 << 16);
  Check("Abseil's calendar", 0, absl::CivilDay(2024, 3, 1) - absl::CivilDay(2024, 2, 1), 29);
  return Finish();
}
