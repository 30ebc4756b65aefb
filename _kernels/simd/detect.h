// Which tiers this CPU and operating system can run. The lists match the flags in meson.build.
#pragma once

#if defined(__x86_64__)
#define HAS(feature) __builtin_cpu_supports(feature)
#else
#define HAS(feature) false
#endif

static inline bool cpu_runs_avx2() { return HAS("avx2") && HAS("fma") && HAS("bmi") && HAS("bmi2"); }

static inline bool cpu_runs_avx512() {
    return cpu_runs_avx2() && HAS("avx512f") && HAS("avx512dq") && HAS("avx512bw") && HAS("avx512vl") &&
           HAS("avx512vnni");
}

#undef HAS

#ifdef __clang__
#define STATKERN_COMPILER "Clang " __clang_version__
#else
#define STATKERN_COMPILER "GCC " __VERSION__
#endif
