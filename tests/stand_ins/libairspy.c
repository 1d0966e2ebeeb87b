/* An Airspy R2. It gives only complex floats. */
#define NAME "airspy"
#define HAS_THREAD
#include "air.h"

#define FLOAT32_IQ 0
#define INVALID_PARAMETER (-2)

struct transfer {
    void *device, *context;
    float *samples;
    int count;
    uint64_t num_dropped;
    int sample_type;
};

static const uint32_t rates_hz[] = {10000000, 2500000};
static int (*callback)(struct transfer *);
static void *context;

void airspy_lib_version(uint32_t version[3]) { version[0] = 1, version[1] = version[2] = 0; }
int airspy_list_devices(uint64_t *serials, int room) { return serials[0] = 0xa1, is_plugged(); }
int airspy_open(void **device) { return open_device(device); }
int airspy_open_sn(void **device, uint64_t serial) { return serial == 0xa1 ? open_device(device) : NO_DEVICE; }
int airspy_close(void *device) { return set("closed", 1); }
int airspy_set_freq(void *device, uint32_t hz) { return set("frequency", hz); }
int airspy_set_samplerate(void *device, uint32_t hz) { return set("rate", hz); }
int airspy_set_sample_type(void *device, int type) { return type == FLOAT32_IQ ? 0 : INVALID_PARAMETER; }
int airspy_set_lna_agc(void *device, uint8_t on) { return set("agc", on); }
int airspy_set_mixer_agc(void *device, uint8_t on) { return set("mixer_agc", on); }
int airspy_set_lna_gain(void *device, uint8_t step) { return set("lna_gain", step); }
int airspy_set_mixer_gain(void *device, uint8_t step) { return set("mixer_gain", step); }
int airspy_set_vga_gain(void *device, uint8_t step) { return set("vga_gain", step); }
int airspy_set_packing(void *device, uint8_t on) { return set("packing", on); }
int airspy_set_rf_bias(void *device, uint8_t on) { return set("bias_tee", on); }
int airspy_is_streaming(void *device) { return is_streaming; }
int airspy_stop_rx(void *device) { return stop_thread(); }

/* With no room, it tells how many there are. */
int airspy_get_samplerates(void *device, uint32_t *list, uint32_t room)
{
    if (room)
        memcpy(list, rates_hz, sizeof rates_hz);
    else
        *list = sizeof rates_hz / sizeof *rates_hz;
    return 0;
}

static int deliver(float *values, int count) { return callback(&(struct transfer){&handle, context, values, count}); }
static void *run(void *unused) { return stream(65536, deliver), NULL; }

int airspy_start_rx(void *device, typeof(callback) on_transfer, void *user)
{
    callback = on_transfer, context = user;
    return start_thread(run);
}
