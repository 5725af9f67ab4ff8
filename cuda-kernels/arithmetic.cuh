// Arithmetic on each element type. A Lane is what one instruction handles: one wide element, or several narrow ones
// packed into 32 bits. Every operation rounds once and none is fused, so the host executor gets the same bits.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <type_traits>

#include "abi.h"

// SM80 brought BF16 arithmetic, and min and max that keep NaN.
#define NCCL4J_SM80 (__CUDA_ARCH__ >= 800)

namespace nccl4j {

template <class T>
struct Integer {
  using Lane = T;
  using Wrapping = std::make_unsigned_t<T>;
  static constexpr bool kFloating = false;
  __device__ static T add(T a, T b) { return static_cast<Wrapping>(a) + static_cast<Wrapping>(b); }
  __device__ static T multiply(T a, T b) { return static_cast<Wrapping>(a) * static_cast<Wrapping>(b); }
  __device__ static T min(T a, T b) { return a < b ? a : b; }
  __device__ static T max(T a, T b) { return a < b ? b : a; }
  __device__ static T divide(T a, uint32_t divisor) { return a / static_cast<T>(divisor); }
};

template <bool Signed>
struct FourBytes {
  using Lane = uint32_t;
  static constexpr bool kFloating = false;
  __device__ static Lane add(Lane a, Lane b) { return __vadd4(a, b); }
  __device__ static Lane multiply(Lane a, Lane b) {
    Lane low = __byte_perm(a * b, (a >> 8) * (b >> 8), 0x40);
    Lane high = __byte_perm((a >> 16) * (b >> 16), (a >> 24) * (b >> 24), 0x40);
    return __byte_perm(low, high, 0x5410);
  }
  __device__ static Lane min(Lane a, Lane b) { return Signed ? __vmins4(a, b) : __vminu4(a, b); }
  __device__ static Lane max(Lane a, Lane b) { return Signed ? __vmaxs4(a, b) : __vmaxu4(a, b); }
  __device__ static Lane divide(Lane a, uint32_t divisor) {
    Lane result = 0;
    for (int shift = 0; shift < 32; shift += 8) {
      int element = Signed ? static_cast<int8_t>(a >> shift) : static_cast<uint8_t>(a >> shift);
      result |= static_cast<Lane>(static_cast<uint8_t>(element / static_cast<int>(divisor))) << shift;
    }
    return result;
  }
};

struct Float32 {
  using Lane = float;
  static constexpr bool kFloating = true;
  __device__ static Lane add(Lane a, Lane b) { return __fadd_rn(a, b); }
  __device__ static Lane multiply(Lane a, Lane b) { return __fmul_rn(a, b); }
#if NCCL4J_SM80
  __device__ static Lane min(Lane a, Lane b) {
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
  }
  __device__ static Lane max(Lane a, Lane b) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
  }
#else
  __device__ static Lane min(Lane a, Lane b) { return a != a || b != b ? add(a, b) : fminf(a, b); }
  __device__ static Lane max(Lane a, Lane b) { return a != a || b != b ? add(a, b) : fmaxf(a, b); }
#endif
};

struct Float64 {
  using Lane = double;
  static constexpr bool kFloating = true;
  __device__ static Lane add(Lane a, Lane b) { return __dadd_rn(a, b); }
  __device__ static Lane multiply(Lane a, Lane b) { return __dmul_rn(a, b); }
  __device__ static Lane min(Lane a, Lane b) { return a != a || b != b ? add(a, b) : fmin(a, b); }
  __device__ static Lane max(Lane a, Lane b) { return a != a || b != b ? add(a, b) : fmax(a, b); }
};

template <class Pair>
struct TwoHalves {
  using Lane = Pair;
  static constexpr bool kFloating = true;
  __device__ static Lane add(Lane a, Lane b) { return __hadd2_rn(a, b); }
  __device__ static Lane multiply(Lane a, Lane b) { return __hmul2_rn(a, b); }
#if NCCL4J_SM80
  __device__ static Lane min(Lane a, Lane b) { return __hmin2_nan(a, b); }
  __device__ static Lane max(Lane a, Lane b) { return __hmax2_nan(a, b); }
#else
  __device__ static Lane min(Lane a, Lane b) {
    float2 x = __half22float2(a), y = __half22float2(b);
    return __floats2half2_rn(Float32::min(x.x, y.x), Float32::min(x.y, y.y));
  }
  __device__ static Lane max(Lane a, Lane b) {
    float2 x = __half22float2(a), y = __half22float2(b);
    return __floats2half2_rn(Float32::max(x.x, y.x), Float32::max(x.y, y.y));
  }
#endif
};

using Float16 = TwoHalves<__half2>;
#if NCCL4J_SM80
using BFloat16 = TwoHalves<__nv_bfloat162>;
#endif

// The element type of the generic kernel, which reads the real one from each move.
struct AnyType {};

// The element type of a kernel that only copies.
struct Untyped {};

// Calls `body` with a value of the type that does the arithmetic.
template <class Type, class Body>
__device__ inline void withType(uint32_t type, Body body) {
  if constexpr (std::is_same_v<Type, Untyped>) {
    return;
  } else if constexpr (!std::is_same_v<Type, AnyType>) {
    body(Type{});
  } else {
    switch (type) {
      case NCCL4J_INT8:
        return body(FourBytes<true>{});
      case NCCL4J_UINT8:
        return body(FourBytes<false>{});
      case NCCL4J_INT32:
        return body(Integer<int32_t>{});
      case NCCL4J_UINT32:
        return body(Integer<uint32_t>{});
      case NCCL4J_INT64:
        return body(Integer<int64_t>{});
      case NCCL4J_UINT64:
        return body(Integer<uint64_t>{});
      case NCCL4J_FLOAT16:
        return body(Float16{});
      case NCCL4J_FLOAT32:
        return body(Float32{});
      case NCCL4J_FLOAT64:
        return body(Float64{});
#if NCCL4J_SM80
      case NCCL4J_BFLOAT16:
        return body(BFloat16{});
#endif
    }
  }
}

}  // namespace nccl4j
