#include "core/vector.h"

#ifdef __x86_64__
#include <sys/platform/x86.h>

int weir_detected_vector_level;

[[gnu::constructor]] static void detect_vector_level() {
  if (!(CPU_FEATURE_ACTIVE(AVX2) && CPU_FEATURE_ACTIVE(FMA) && CPU_FEATURE_ACTIVE(F16C) &&
        CPU_FEATURE_ACTIVE(BMI2)))
    return;
  /* Whatever has these has AVX512VL, which glibc 2.36 cannot test without an overflow. */
  const bool wide =
      CPU_FEATURE_ACTIVE(AVX512F) && CPU_FEATURE_ACTIVE(AVX512BW) && CPU_FEATURE_ACTIVE(AVX512DQ);
  weir_detected_vector_level = wide ? WEIR_AVX512 : WEIR_AVX2;
}
#endif
