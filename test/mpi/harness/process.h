/* What a case can see and do outside MPI: clocks, its own resources, and flags between ranks. */
#ifndef WEFT_TEST_PROCESS_H
#define WEFT_TEST_PROCESS_H

#include "harness.h"

/* How long a case waits for what should take milliseconds, so that a busy machine passes. */
#define PATIENCE_SECONDS 20.0

/* The number in an environment variable, which must be set. */
size_t read_variable(const char *name);

double wall_seconds(void);
double cpu_seconds(void); /* Of all threads. */
double thread_cpu_seconds(void);
void sleep_seconds(double seconds);
void spin_seconds(double seconds);

long resident_kib(void);
long settled_resident_kib(void); /* After malloc has returned what it can. */
long peak_resident_kib(void);
/* Forgets the peak so far, and returns the resident size from which a gain counts. */
long restart_peak_kib(void);
long data_segment_kib(void);
long count_descriptors(void);
long count_process_sleeps(void); /* Times that any thread gave up its core to wait. */
/* How long this thread has been ready to run while another task had its core. */
double thread_queued_seconds(void);
bool is_library_loaded(const char *name);

/* Fails the case unless it is called again, or the process ends, in time. 0 lifts the limit. */
void limit_seconds(unsigned seconds);

/*
 * The board is a few numbers, zero at first, in a file that every rank maps: test hosts share
 * a kernel. With it a rank stays out of MPI until another has seen something, with no clock.
 */
void board_open(void); /* Every rank calls it; it sends no message. */
void board_add(int slot, long amount);
long board_read(int slot);
/* Waits without calling MPI for the slot to reach `value`; fails when patience runs out. */
void board_await(int slot, long value);
/*
 * For a late rank: waits until a slot in which the others count their steps reaches `goal` or
 * stands still. It calls `poll`, unless that is NULL, and otherwise stays outside MPI.
 */
void board_await_standstill(int slot, long goal, void (*poll)(void));

#endif
