/* Compiler hints, the clock and messages: what every layer may use. */
#ifndef WEFT_BASE_H
#define WEFT_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WEFT_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define WEFT_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
/* Keeps a slow path out of its caller, so that the fast path saves few registers. */
#define WEFT_OUT_OF_LINE __attribute__((noinline))
/* Inlines all that an entry point calls, across files, apart from those slow paths. */
#define WEFT_FLAT __attribute__((flatten))
#define WEFT_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define WEFT_CONTAINER(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define WEFT_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define WEFT_CACHE_LINE 64
#define WEFT_KIB ((size_t)1 << 10)
#define WEFT_MIB ((size_t)1 << 20)

/* Times are nanoseconds throughout. */
#define WEFT_MICROSECOND UINT64_C(1000)
#define WEFT_MILLISECOND UINT64_C(1000000)
#define WEFT_SECOND UINT64_C(1000000000)

static inline uint64_t weft_min(uint64_t first, uint64_t second)
{
    return first < second ? first : second;
}

static inline uint64_t weft_max(uint64_t first, uint64_t second)
{
    return first > second ? first : second;
}

/* The monotonic clock. It has a file to itself so that a simulation can link its own. */
uint64_t weft_clock_now(void);

/* Equal for processes that share a kernel and a network namespace. */
uint64_t weft_place_identity(void);

/* Why something failed and what to do about it, filled where the failure is understood. */
struct weft_error {
    char text[1024];
};

/* Always returns false, so that a failing function can end in `return weft_error_set(...)`. */
bool weft_error_set(struct weft_error *error, const char *format, ...) WEFT_PRINTF(2);

/* The same for a failed system call: "cannot ACTION", errno's text and the remedy for it. */
bool weft_error_from_errno(struct weft_error *error, const char *action);

/* Writes "weft: TEXT\n" to standard error in one piece, so that ranks do not interleave. */
void weft_log(const char *format, ...) WEFT_PRINTF(1);

#endif
