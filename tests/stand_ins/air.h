/* What the stand-ins for librtlsdr, libhackrf and libairspy share: one radio that hears noise and a carrier at
 * 433.92 MHz, in real time. It is plugged in while $STAND_INS/NAME.plugged exists, and appends each setting that it is
 * given to $STAND_INS/NAME.log. A retune holds only from the next buffer on, as in the worst case on hardware. */
#include <complex.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define CARRIER_HZ 433.92e6
#define NO_DEVICE (-4)

static _Atomic double centre_hz = 100e6, rate_hz = 2.048e6;
static atomic_bool is_streaming, is_cancelled;
static int handle;

static int is_plugged(void)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/" NAME ".plugged", getenv("STAND_INS"));
    return access(path, F_OK) == 0;
}

static int open_device(void **device)
{
    *device = is_plugged() ? &handle : NULL;
    return *device ? 0 : NO_DEVICE;
}

static int set(const char *setting, double value)
{
    char path[4096];
    if (!is_plugged())
        return NO_DEVICE;
    snprintf(path, sizeof path, "%s/" NAME ".log", getenv("STAND_INS"));
    FILE *log = fopen(path, "a");
    fprintf(log, "%s %.12g\n", setting, value);
    fclose(log);
    if (!strcmp(setting, "frequency"))
        centre_hz = value;
    if (!strcmp(setting, "rate"))
        rate_hz = value;
    return 0;
}

/* Roughly Gaussian, with a standard deviation of 0.036: the sum of four bytes of a xorshift generator. */
static float noise(void)
{
    static uint64_t state = 1;
    state ^= state << 13, state ^= state >> 7, state ^= state << 17;
    int sum = (state & 255) + (state >> 16 & 255) + (state >> 32 & 255) + (state >> 48 & 255);
    return (sum - 510) / 4096.0f;
}

/* Hands over `count` samples at a time, as I and Q, until cancelled, unplugged, or `deliver` returns other than 0. */
static void stream(int count, int (*deliver)(float *values, int count))
{
    float *values = malloc(2 * count * sizeof *values);
    double complex carrier = 0.2;
    struct timespec due;
    clock_gettime(CLOCK_MONOTONIC, &due);
    do {
        double cycles = (CARRIER_HZ - centre_hz) / rate_hz, is_heard = fabs(cycles) < 0.5;
        double complex turn = cexp(2 * M_PI * I * cycles);
        long nanoseconds = due.tv_nsec + llround(1e9 * count / rate_hz);
        for (int i = 0; i < count; i++, carrier *= turn) {
            values[2 * i] = is_heard * creal(carrier) + noise();
            values[2 * i + 1] = is_heard * cimag(carrier) + noise();
        }
        due = (struct timespec){due.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
        while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL)) {
        }
    } while (!is_cancelled && is_plugged() && !deliver(values, count));
    is_streaming = 0;
    free(values);
}

#ifdef HAS_THREAD /* librtlsdr streams on its caller's thread, and the others on their own */
static pthread_t thread;
static int has_thread;

static int start_thread(void *(*run)(void *))
{
    is_cancelled = 0;
    is_streaming = 1;
    has_thread = 1;
    return pthread_create(&thread, NULL, run, NULL);
}

static int stop_thread(void)
{
    is_cancelled = 1;
    if (has_thread)
        pthread_join(thread, NULL);
    return has_thread = 0;
}
#endif
