/* An RTL-SDR with an R820T tuner. */
#define NAME "rtlsdr"
#include "air.h"

#define R820T 5

static const int gains[] = {0,   9,   14,  27,  37,  77,  87,  125, 144, 157, 166, 197, 207, 229, 254,
                            280, 297, 328, 338, 364, 372, 386, 402, 421, 434, 439, 445, 480, 496};
static const int num_gains = sizeof gains / sizeof *gains;
static int gain, correction;
static void (*callback)(unsigned char *, uint32_t, void *);
static void *context;

uint32_t rtlsdr_get_device_count(void) { return is_plugged(); }
const char *rtlsdr_get_device_name(uint32_t index) { return "Stand-in RTL-SDR"; }
int rtlsdr_get_index_by_serial(const char *serial) { return is_plugged() ? 0 : -2; }
int rtlsdr_open(void **device, uint32_t index) { return open_device(device); }
int rtlsdr_close(void *device) { return set("closed", 1); }
int rtlsdr_get_tuner_type(void *device) { return R820T; }
int rtlsdr_get_tuner_gain(void *device) { return gain; }
uint32_t rtlsdr_get_center_freq(void *device) { return centre_hz; }
uint32_t rtlsdr_get_sample_rate(void *device) { return rate_hz; }
int rtlsdr_get_freq_correction(void *device) { return correction; }
int rtlsdr_set_center_freq(void *device, uint32_t hz) { return set("frequency", hz); }
int rtlsdr_set_freq_correction(void *device, int ppm) { return set("ppm", correction = ppm); }
int rtlsdr_set_tuner_gain_mode(void *device, int is_manual) { return set("agc", !is_manual); }
int rtlsdr_set_tuner_if_gain(void *device, int stage, int tenths) { return set("if_gain", tenths / 10.0); }
int rtlsdr_set_tuner_bandwidth(void *device, uint32_t hz) { return set("bandwidth", hz); }
int rtlsdr_set_agc_mode(void *device, int on) { return set("digital_agc", on); }
int rtlsdr_set_bias_tee(void *device, int on) { return set("bias_tee", on); }
int rtlsdr_set_direct_sampling(void *device, int mode) { return set("direct_sampling", mode); }
int rtlsdr_set_offset_tuning(void *device, int on) { return set("offset_tuning", on); }
int rtlsdr_set_testmode(void *device, int on) { return set("test_mode", on); }
int rtlsdr_reset_buffer(void *device) { return is_cancelled = 0; }
int rtlsdr_cancel_async(void *device) { is_cancelled = 1; return 0; }

int rtlsdr_get_device_usb_strings(uint32_t index, char *maker, char *product, char *serial)
{
    strcpy(maker, "Realtek"), strcpy(product, "RTL2838UHIDIR"), strcpy(serial, "00000001");
    return 0;
}

int rtlsdr_get_tuner_gains(void *device, int *list)
{
    if (list)
        memcpy(list, gains, sizeof gains);
    return num_gains;
}

/* The tuner takes its first step that is not below what it is asked for. */
int rtlsdr_set_tuner_gain(void *device, int tenths)
{
    int step = 0;
    while (step < num_gains - 1 && gains[step] < tenths)
        step++;
    return set("gain", (gain = gains[step]) / 10.0);
}

int rtlsdr_set_sample_rate(void *device, uint32_t hz)
{
    return (hz > 225000 && hz <= 300000) || (hz > 900000 && hz <= 3200000) ? set("rate", hz) : -22;
}

static int deliver(float *values, int count)
{
    unsigned char *bytes = malloc(2 * count);
    for (int i = 0; i < 2 * count; i++)
        bytes[i] = 127.9f + 128 * values[i];
    callback(bytes, 2 * count, context);
    free(bytes);
    return 0;
}

int rtlsdr_read_async(void *device, typeof(callback) on_buffer, void *user, uint32_t num_buffers, uint32_t num_bytes)
{
    callback = on_buffer, context = user;
    stream(num_bytes ? num_bytes / 2 : 131072, deliver);
    return is_plugged() ? 0 : NO_DEVICE;
}
