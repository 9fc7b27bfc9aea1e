// Elementary functions of vectors, good to a few units in the last place.
// The polynomials are Chebyshev fits, lowest power first.
#pragma once

#include "simd.hpp"

template <class T>
struct Approximation;

template <>
struct Approximation<float> {
    static constexpr int mantissa_bits = 23;
    static constexpr float lowest_exponent = -20;  // products of the results stay normal numbers
    static constexpr float sin_pi[] = {3.14159264f, -5.16771008f, 2.55007739f, -0.598290411f,
                                       0.0776559123f};
    static constexpr float cos_pi[] = {0.999999953f, -4.93479280f, 4.05841079f, -1.33187297f,
                                       0.219682424f};
    static constexpr float exp2[] = {1.00000008f,   0.693147188f,   0.240221075f,
                                     0.0555035711f, 0.00967603192f, 0.00133908634f};
};

template <>
struct Approximation<double> {
    static constexpr int mantissa_bits = 52;
    static constexpr double lowest_exponent = -700;
    static constexpr double sin_pi[] = {
        3.141592653589793,     -5.167712780049969,      2.5501640398773007,
        -0.5992645293189447,   0.0821458865731029,      -0.007370430505916944,
        0.0004662998161898394, -2.1903497074626018e-05, 7.697826768224191e-07};
    static constexpr double cos_pi[] = {1.0,
                                        -4.934802200544676,
                                        4.058712126416497,
                                        -1.335262768843447,
                                        0.23533063012953284,
                                        -0.025806888737002202,
                                        0.0019295562724817132,
                                        -0.00010456655338748738,
                                        4.149564353942586e-06};
    static constexpr double exp2[] = {1.0,
                                      0.6931471805599453,
                                      0.24022650695910158,
                                      0.055504108664821625,
                                      0.009618129107587256,
                                      0.001333355814640647,
                                      0.00015403530463724353,
                                      1.5252733841556773e-05,
                                      1.3215432535912375e-06,
                                      1.0178057087733941e-07,
                                      7.074194297288521e-09,
                                      4.4558179083360645e-10};
};

// Adding this rounds a number to an integer, which is left in the low bits of the sum.
template <class T>
constexpr T rounder = T(std::uint64_t{3} << (Approximation<T>::mantissa_bits - 1));

template <class T, int Size>
IFUML_INLINE Vec<T> polynomial(const T (&coefficient)[Size], Vec<T> x) {
    Vec<T> sum = splat(coefficient[Size - 1]);
#pragma GCC unroll 16
    for (int power = Size - 2; power >= 0; --power) sum = sum * x + coefficient[power];
    return sum;
}

template <class T>
struct Complex {
    Vec<T> re, im;
};

template <class T>
IFUML_INLINE Complex<T> operator*(const Complex<T>& a, const Complex<T>& b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

// exp(i pi x), for |x| up to a third of `rounder`.
template <class T>
IFUML_INLINE Complex<T> half_turns(Vec<T> x) {
    const Vec<T> rounded = x + rounder<T>;
    const Vec<T> rest = x - (rounded - rounder<T>), square = rest * rest;
    const BitsOf<T> sign = (BitsOf<T>)rounded << (8 * sizeof(T) - 1);
    const Vec<T> cosine = polynomial(Approximation<T>::cos_pi, square);
    const Vec<T> sine = polynomial(Approximation<T>::sin_pi, square) * rest;
    return {(Vec<T>)((BitsOf<T>)cosine ^ sign), (Vec<T>)((BitsOf<T>)sine ^ sign)};
}

// exp(x), where that does not overflow. It is exactly zero below `lowest_exponent`.
template <class T>
IFUML_INLINE Vec<T> exponential(Vec<T> x) {
    const Vec<T> power = x * T(1.4426950408889634), rounded = power + rounder<T>;
    const Vec<T> mantissa = polynomial(Approximation<T>::exp2, power - (rounded - rounder<T>));
    const BitsOf<T> exponent = (BitsOf<T>)rounded << Approximation<T>::mantissa_bits;
    const Vec<T> scale = (Vec<T>)((BitsOf<T>)splat(T(1)) + exponent);
    return x < Approximation<T>::lowest_exponent ? Vec<T>{} : mantissa * scale;
}
