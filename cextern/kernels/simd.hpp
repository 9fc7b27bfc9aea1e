// Vectors of the target's width, on the vector extensions of GCC and Clang.
#pragma once

#define IFUML_INLINE inline __attribute__((always_inline))

template <class T, int Bytes = IFUML_VECTOR_BYTES>
struct VectorOf {
    typedef T type __attribute__((vector_size(Bytes)));
};
template <class T>
using Vec = typename VectorOf<T>::type;
template <class T>
using BitsOf = Vec<std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>;
template <class T>
constexpr int lanes = IFUML_VECTOR_BYTES / sizeof(T);

constexpr double pi = 3.141592653589793;
constexpr double infinity = std::numeric_limits<double>::infinity();

template <class T>
IFUML_INLINE Vec<T> splat(T value) {
    return value - Vec<T>{};
}

template <class T>
IFUML_INLINE Vec<T> load(const T* from) {
    Vec<T> vector;
    std::memcpy(&vector, from, sizeof vector);
    return vector;
}

template <class T>
IFUML_INLINE void store(T* to, Vec<T> vector) {
    typedef Vec<T> Unaligned __attribute__((aligned(sizeof(T))));
    *reinterpret_cast<Unaligned*>(to) = vector;
}

// Loads up to a vector's worth of `available` values; spare lanes get `fill`.
template <class T>
IFUML_INLINE Vec<T> load_some(const T* from, std::ptrdiff_t available, T fill) {
    if (available >= lanes<T>) return load(from);
    T padded[lanes<T>];
    for (int lane = 0; lane < lanes<T>; ++lane) padded[lane] = lane < available ? from[lane] : fill;
    return load(padded);
}

template <class T>
IFUML_INLINE void store_some(T* to, std::ptrdiff_t room, Vec<T> vector) {
    if (room >= lanes<T>) return store(to, vector);
    T whole[lanes<T>];
    store(whole, vector);
    std::copy_n(whole, room, to);
}

// Both keep a NaN in their first argument.
template <class V>
IFUML_INLINE V at_least(V value, V floor) {
    return floor > value ? floor : value;
}
template <class V>
IFUML_INLINE V at_most(V value, V ceiling) {
    return ceiling < value ? ceiling : value;
}

template <class T>
IFUML_INLINE Vec<T> magnitude(Vec<T> value) {
    return (Vec<T>)((BitsOf<T>)value & ~(BitsOf<T>)splat(T(-0.0)));
}

IFUML_INLINE Vec<float> square_root(Vec<float> value) {
#if IFUML_VECTOR_BYTES == 64
    return _mm512_maskz_sqrt_ps(0xffff, value);
#elif IFUML_VECTOR_BYTES == 32
    return _mm256_sqrt_ps(value);
#else
    for (int lane = 0; lane < lanes<float>; ++lane) value[lane] = std::sqrt(value[lane]);
    return value;
#endif
}

template <class T>
IFUML_INLINE bool any_below(Vec<T> value, T limit) {
#if IFUML_VECTOR_BYTES == 64
    if constexpr (sizeof(T) == 4)
        return _mm512_cmp_ps_mask(value, splat(limit), _CMP_LT_OQ);
    else
        return _mm512_cmp_pd_mask(value, splat(limit), _CMP_LT_OQ);
#elif IFUML_VECTOR_BYTES == 32
    return _mm256_movemask_ps((__m256)(value < limit));
#else
    const auto halves = (Vec<std::uint64_t>)(value < limit);
    return halves[0] | halves[1];
#endif
}

template <class T, int Bytes = IFUML_VECTOR_BYTES>
IFUML_INLINE T sum_lanes(typename VectorOf<T, Bytes>::type vector) {
    if constexpr (Bytes == 2 * sizeof(T)) {
        return vector[0] + vector[1];
    } else {
        typename VectorOf<T, Bytes / 2>::type halves[2];
        std::memcpy(halves, &vector, Bytes);
        return sum_lanes<T, Bytes / 2>(halves[0] + halves[1]);
    }
}
