#include <cmath>
#include <numbers>

#include "stablehlo/transforms/expansions.h"

namespace canter::stablehlo {
namespace {

using std::numbers::pi;
using Table = std::span<const double>;

bool is_f32(Expr x) { return x.type() == ElementType::kF32; }

// Chebyshev interpolants, as polynomials. erf(x) / x - 1 in x^2, for |x| < 1:
constexpr double kErf32[] = {7.87587487e-05, -0.00080168643, 0.00518908724, -0.0268542115,
                             0.112835944,    -0.37612626,    0.128379166};
constexpr double kErf64[] = {-7.795898827002142e-10, 1.3720064546777686e-08, -1.6208483801871705e-07,
                             1.6447424703317362e-06, -1.492473690741966e-05, 0.00012055294904839707,
                             -0.0008548325975389692, 0.0052239776071164225,  -0.02686617064323777,
                             0.11283791670945006,    -0.37612638903183543,   0.12837916709551256};
// (erfc(a) e^(a^2) (1 + 2a) - 1) / q in q - 1/2, where q is a / (a + 2) for f32 and a / (a + 4) for f64:
constexpr double kErfc32[] = {-0.0360485576, -0.228508919, -0.204296008, 0.280106276, 0.414644063,
                              -0.46601364,   -0.634465814, 1.62969887,   -1.47896981, 0.553956747};
constexpr double kErfc64[] = {-0.011648494194653863, -0.02906392197044954, 0.006052029923018622, 0.06124594832350453,
                              -0.01281292390282305,  -0.10398498195190757, 0.0712305584502402,   0.15185812704530327,
                              -0.25974376302410984,  -0.07004420312154921, 0.6519611554017987,   -0.734056003456779,
                              -0.4089312832079255,   2.7808341880234115,   -5.537037037040889,   7.525960508960115,
                              -8.008123665884115,    7.003512552873952,    -5.118381333024721,   3.1039671005499407,
                              -1.4904649418644598,   0.465990237251105};
// A fit of the fourth root of erfc(a) in a - 1, on [1, 4], which gives erfc to 1.4e-9.
constexpr double kRootOfErfc32[] = {1.02949843e-05, -0.000112715788, 0.00031935185, 0.000811713631, -0.00500221271,
                                    -0.00397933694, 0.0508727469,    0.00431851298, -0.415485471,   0.629769504};

// Giles, "Approximating the erfinv function", 2011. XLA uses these too, so a seed gives the same normal numbers.
constexpr double kErfInvCentre32[] = {2.81022636e-08, 3.43273939e-07, -3.5233877e-06, -4.39150654e-06, 0.00021858087,
                                      -0.00125372503, -0.00417768164, 0.246640727,    1.50140941};
constexpr double kErfInvTail32[] = {-0.000200214257, 0.000100950558, 0.00134934322, -0.00367342844, 0.00573950773,
                                    -0.0076224613,   0.00943887047,  1.00167406,    2.83297682};
constexpr double kErfInvCentre64[] = {
    -3.64441206401782e-21,   -1.6850591381820166e-19, 1.28584807152564e-18,    1.1157877678025181e-17,
    -1.333171662854621e-16,  2.0972767875968562e-17,  6.637638134358324e-15,   -4.054566272975207e-14,
    -8.151934197605472e-14,  2.6335093153082323e-12,  -1.2975133253453532e-11, -5.415412054294628e-11,
    1.0512122733215323e-09,  -4.112633980346984e-09,  -2.9070369957882005e-08, 4.2347877827932404e-07,
    -1.3654692000834679e-06, -1.3882523362786469e-05, 0.00018673420803405714,  -0.000740702534166267,
    -0.006033670871430149,   0.24015818242558962,     1.6536545626831027};
constexpr double kErfInvMiddle64[] = {
    2.2137376921775787e-09,  9.075656193888539e-08,  -2.7517406297064545e-07, 1.8239629214389228e-08,
    1.5027403968909828e-06,  -4.013867526981546e-06, 2.9234449089955446e-06,  1.2475304481671779e-05,
    -4.7318229009055734e-05, 6.828485145957318e-05,  2.4031110387097894e-05,  -0.0003550375203628475,
    0.0009532893797373805,   -0.0016882755560235047, 0.002491442096107851,    -0.003751208507569241,
    0.005370914553590064,    1.0052589676941592,     3.0838856104922208};
constexpr double kErfInvTail64[] = {-2.7109920616438573e-11, -2.555641816996525e-10,  1.5076572693500548e-09,
                                    -3.789465440126737e-09,  7.61570120807834e-09,    -1.496002662714924e-08,
                                    2.914795345090108e-08,   -6.771199775845234e-08,  2.2900482228026655e-07,
                                    -9.9298272942317e-07,    4.526062597223154e-06,   -1.968177810553167e-05,
                                    7.599527703001776e-05,   -0.00021503011930044477, -0.00013871931833623122,
                                    1.0103004648645344,      4.849906401408584};

// The Chebyshev series of Cephes for i1e, below and above 8. f32 needs only their last terms.
constexpr double kBesselNear[] = {
    2.7779141127610464e-18, -2.111421214358166e-17,  1.5536319577362005e-16, -1.1055969477353862e-15,
    7.600684294735408e-15,  -5.042185504727912e-14,  3.223793365945575e-13,  -1.9839743977649436e-12,
    1.1736186298890901e-11, -6.663489723502027e-11,  3.625590281552117e-10,  -1.8872497517228294e-09,
    9.381537386495773e-09,  -4.445059128796328e-08,  2.0032947535521353e-07, -8.568720264695455e-07,
    3.4702513081376785e-06, -1.3273163656039436e-05, 4.781565107550054e-05,  -0.00016176081582589674,
    0.0005122859561685758,  -0.0015135724506312532,  0.004156422944312888,   -0.010564084894626197,
    0.024726449030626516,   -0.05294598120809499,    0.1026436586898471,     -0.17641651835783406,
    0.25258718644363365};
constexpr double kBesselFar[] = {
    7.517296310842105e-18,   4.414348323071708e-18,  -4.6503053684893586e-17, -3.209525921993424e-17,
    2.96262899764595e-16,    3.3082023109209285e-16, -1.8803547755107825e-15, -3.8144030724370075e-15,
    1.0420276984128802e-14,  4.272440016711951e-14,  -2.1015418427726643e-14, -4.0835511110921974e-13,
    -7.198551776245908e-13,  2.0356285441470896e-12, 1.4125807436613782e-11,  3.2526035830154884e-11,
    -1.8974958123505413e-11, -5.589743462196584e-10, -3.835380385964237e-09,  -2.6314688468895196e-08,
    -2.512236237870209e-07,  -3.882564808877691e-06, -0.00011058893876262371, -0.009761097491361469,
    0.7785762350182801};

// Chebyshev interpolants again. lgamma(2 + t) / t, for t from -0.7 to 0.3:
constexpr double kLgamma[] = {-2.745300214057096e-07,  -5.799775750570933e-07, -7.374418246837308e-07,
                              -1.1994621059482215e-08, -3.494490273606382e-07, 1.0634758898425445e-06,
                              -2.0226070203313398e-06, 4.361250301096517e-06,  -9.444575697888574e-06,
                              2.0507789146346633e-05,  -4.49257412442382e-05,  9.94575250673124e-05,
                              -0.00022315478264064425, 0.0005096695228789164,  -0.00119275391107294,
                              0.0028905103307994956,   -0.007385551028682283,  0.02058080842778389,
                              -0.06735230105319805,    0.3224670334241132,     0.42278433509846713};
// digamma(x) / (x - r) in x - 3/2, for x from 1 to 2. Its root r is 1 plus the two numbers that follow.
constexpr double kDigamma[] = {
    0.00011881232908510335, -0.0001782188548855923,  9.653646261410062e-05, -0.00014480643368061614,
    0.00032395945401345196, -0.00048595039220036254, 0.0006909255761282986, -0.0010364584817312839,
    0.0015633696313653504,  -0.0023454947397380833,  0.003518106563802472,  -0.005279937255532708,
    0.007927021796868154,   -0.011908220105959716,   0.017907248317313294,  -0.026975796659787055,
    0.040760833940846085,   -0.06192213327548831,    0.09498872445289039,   -0.14840492305388092,
    0.24054248424078697,    -0.4236274212814606,     0.9510558760318328};
constexpr double kRootHigh = 0.46163214496836236, kRootLow = -1.5522348162858677e-17;

// From here on, the asymptotic series in 1 / x^2 are exact to the last bit of f64.
constexpr int kAsymptotic = 9;
// B(2k) / (2k (2k - 1)) for lgamma, and B(2k) / 2k for digamma.
constexpr double kStirling[] = {-3617.0 / 122400, 1.0 / 156,  -691.0 / 360360, 1.0 / 1188,
                                -1.0 / 1680,      1.0 / 1260, -1.0 / 360,      1.0 / 12};
constexpr double kDigammaFar[] = {-3617.0 / 8160, 1.0 / 12,  -691.0 / 32760, 1.0 / 132,
                                  -1.0 / 240,     1.0 / 252, -1.0 / 120,     1.0 / 12};

// B(2k) / (2k)!, for the Euler-Maclaurin formula.
constexpr double kBernoulli[] = {0.08333333333333333,    -0.001388888888888889,   3.3068783068783064e-05,
                                 -8.267195767195768e-07, 2.08767569878681e-08,    -5.284190138687493e-10,
                                 1.338253653068468e-11,  -3.3896802963225827e-13, 8.586062056277845e-15,
                                 -2.174868698558062e-16, 5.5090028283602295e-18,  -1.3954464685812525e-19};

// Clenshaw's recurrence, for an argument that is already doubled.
Expr chebyshev(Expr x, Table coefficients) {
  Expr b0 = x.like(coefficients[0]), b1 = x.like(0), b2 = b1;
  for (const double coefficient : coefficients.subspan(1)) {
    b2 = b1;
    b1 = b0;
    b0 = x * b1 - b2 + coefficient;
  }
  return (b0 - b2) * 0.5;
}

Expr erfc_of_magnitude(Expr magnitude) {
  const bool narrow = is_f32(magnitude);
  const Expr a = minimum(magnitude, narrow ? 10.5 : 27.5);  // The result is 0 from here on.
  const Expr q = a / (a + (narrow ? 2 : 4));
  const Expr scaled = (1 + q * polynomial(q - 0.5, narrow ? Table(kErfc32) : Table(kErfc64))) / (1 + 2 * a);
  // exp would magnify the rounding of a^2, so recover it: the upper half of `a` has an exact square.
  const Expr bits = bits_of(a);
  const Expr high =
      (bits & bits.like(Scalar::from_int(bits.type(), narrow ? -(1 << 12) : -(1 << 27)))).bitcast(a.type());
  const Expr square = a * a, lost = (high * high - square) + (a - high) * (a + high);
  return (scaled - scaled * lost) * exp(-square);
}

// x less the nearest integer, which is exact, so that multiples of pi stay accurate.
Expr fraction(Expr x) { return x - x.make(OpKind::kRoundEven); }
Expr is_whole(Expr x) { return equal(x, floor(x)); }

// How many terms of zeta's series are added one by one.
constexpr int kDirectTerms = 10;

// The sum of (a + k)^-x over all k from 0, by the Euler-Maclaurin formula, for `a` of at least kDirectTerms.
Expr zeta_tail(Expr x, Expr a) {
  const Expr first = pow(a, -x), inverse_square = 1 / (a * a);
  Expr series = x.like(0);
  for (size_t k = std::size(kBernoulli) - 1; k > 0; --k) {
    series = (series + kBernoulli[k]) * inverse_square * ((x + (2.0 * k - 1)) * (x + 2.0 * k));
  }
  // The first part may be of ordinary size where `first` underflows.
  const Expr rest = select(equal(first, 0), 0, first * (0.5 + x / a * (kBernoulli[0] + series)));
  return pow(a, 1 - x) / (x - 1) + rest;
}

}  // namespace

Expr bessel_i1e(Expr x) {
  const Expr a = abs(x);
  const Expr near = a * chebyshev(a * 0.5 - 2, is_f32(x) ? Table(kBesselNear).last(17) : Table(kBesselNear));
  const Expr far = chebyshev(32 / a - 2, is_f32(x) ? Table(kBesselFar).last(7) : Table(kBesselFar)) / sqrt(a);
  return with_sign_of(select(a <= 8, near, far), x);
}

Expr erf(Expr x) {
  const Expr a = abs(x);
  const Expr near = a + a * polynomial(a * a, is_f32(x) ? Table(kErf32) : Table(kErf64));
  const auto square = [](Expr y) { return y * y; };
  const Expr rest = is_f32(x) ? square(square(polynomial(minimum(a, 4) - 1, kRootOfErfc32))) : erfc_of_magnitude(a);
  return with_sign_of(select(a < 1, near, 1 - rest), x);
}

Expr erfc(Expr x) {
  const Expr tail = erfc_of_magnitude(abs(x));
  return select(x < 0, 2 - tail, tail);
}

Expr erf_inv(Expr x) {
  // Near 1, x^2 would round away most of what it lacks of 1.
  const Expr w = -log((1 - x) * (1 + x)), root = sqrt(w);
  Expr ratio;
  if (is_f32(x)) {
    ratio = select(w < 5, polynomial(w - 2.5, kErfInvCentre32), polynomial(root - 3, kErfInvTail32));
  } else {
    ratio = select(w < 16, polynomial(root - 3.25, kErfInvMiddle64), polynomial(root - 5, kErfInvTail64));
    ratio = select(w < 6.25, polynomial(w - 3.125, kErfInvCentre64), ratio);
  }
  return select(equal(abs(x), 1), INFINITY, ratio) * x;
}

// Small arguments are brought to 2 + t by Gamma(y + 1) = y Gamma(y). At the roots, 1 and 2, t is a factor of each term.
Expr lgamma(Expr x) {
  const Expr reflected = x < -0.7, y = select(reflected, -x, x);
  const Expr n = floor(y + 0.7), t = y - n, is_far = n >= kAsymptotic;
  Expr factors = select(n < 1, abs(y * (y + 1)), select(n < 2, y, 1));
  for (int k = 2; k + 1 < kAsymptotic; ++k) factors = factors * select(n > k, t + k, 1);
  const Expr logarithm = log(select(is_far, y, factors)), inverse = 1 / y;
  const Expr near = t * polynomial(t, kLgamma) + select(n < 2, -logarithm, logarithm);
  const Expr far =
      (y - 0.5) * (logarithm - 1) + ((std::log(2 * pi) - 1) / 2 + inverse * polynomial(inverse * inverse, kStirling));
  const Expr direct = select(is_far, far, near);
  const Expr value = select(reflected, log(pi / (y * sin(pi * abs(fraction(x))))) - direct, direct);
  return select((x <= 0) & is_whole(x), INFINITY, value);
}

// Small arguments are brought to 1 + t by digamma(y + 1) = digamma(y) + 1 / y.
Expr digamma(Expr x) {
  const Expr reflected = x < 0, y = select(reflected, 1 - x, x);
  const Expr n = floor(y), t = y - n, inverse = 1 / y, square = inverse * inverse;
  Expr numerator = x.like(0), denominator = x.like(1);  // Of the sum of 1 / (t + k), for k from 1 to n - 1.
  for (int k = 1; k + 1 < kAsymptotic; ++k) {
    numerator = select(n > k, numerator * (t + k) + denominator, numerator);
    denominator = select(n > k, denominator * (t + k), denominator);
  }
  const Expr near =
      ((t - kRootHigh) - kRootLow) * polynomial(t - 0.5, kDigamma) + select(n < 1, -inverse, numerator / denominator);
  const Expr far = log(y) - (0.5 * inverse + square * polynomial(square, kDigammaFar));
  const Expr direct = select(n >= kAsymptotic, far, near);
  const Expr value = select(reflected, direct - pi / (pi * fraction(x)).make(OpKind::kTan), direct);
  return select((x <= 0) & is_whole(x), NAN, value);
}

// A negative q, which needs a whole x, has -floor(q) terms of negative base. Those nearest to zero count most.
Expr zeta(Expr x, Expr q) {
  const Expr exponent = -x, negatives = maximum(-floor(q), 0);
  const Expr start = select(q < 0, q + negatives, q), mirrored = -(q + (negatives - 1));
  Expr above = zeta_tail(x, start + kDirectTerms);
  Expr below = select(negatives > kDirectTerms, zeta_tail(x, mirrored + kDirectTerms) - zeta_tail(x, 1 - q), 0);
  for (int k = kDirectTerms; k-- > 0;) {
    above = above + pow(start + k, exponent);
    below = below + select(negatives > k, pow(mirrored + k, exponent), 0);
  }
  const Expr is_even = equal(x % 2, 0);
  Expr value = select(q < 0, above + select(is_even, below, -below), above);
  value = select((q <= 0) & is_whole(q), select(is_even, INFINITY, x.like(NAN)), value);
  value = select((x < 1) | ((q <= 0) & ~is_whole(x)), NAN, value);
  return select(equal(x, 1), INFINITY, value);
}

Expr polygamma(Expr n, Expr x) {
  // Up to 15!, the error of this formula is far below a half.
  const Expr roughly = exp(lgamma(n + 1)), factorial = select(n <= 15, roughly.make(OpKind::kRoundEven), roughly);
  const Expr value = (2 * (n % 2) - 1) * factorial * zeta(n + 1, x);
  return select((n < 0) | ~is_whole(n), NAN, select(equal(n, 0), digamma(x), value));
}

}  // namespace canter::stablehlo
