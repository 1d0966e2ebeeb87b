/* A HackRF One. It cannot transmit. */
#define NAME "hackrf"
#define HAS_THREAD
#include "air.h"

#define INVALID_PARAMETER (-2)
#define STREAMING_STOPPED (-1003)

struct transfer {
    void *device;
    int8_t *buffer;
    int buffer_length, valid_length;
    void *rx_context, *tx_context;
};

struct device_list {
    char **serial_numbers;
    int *board_ids, *usb_indices, count;
    void **usb_devices;
    int usb_count;
};

static int (*callback)(struct transfer *);
static void *context;

int hackrf_init(void) { return 0; }
int hackrf_exit(void) { return 0; }
void hackrf_device_list_free(struct device_list *list) { free(list); }
int hackrf_device_list_open(struct device_list *list, int index, void **device) { return open_device(device); }
int hackrf_open_by_serial(const char *serial, void **device) { return open_device(device); }
int hackrf_close(void *device) { return set("closed", 1); }
int hackrf_board_id_read(void *device, uint8_t *id) { return *id = 2, 0; }
const char *hackrf_board_id_name(int id) { return "Stand-in HackRF"; }
const char *hackrf_error_name(int code) { return "an error of the stand-in"; }
int hackrf_version_string_read(void *device, char *text, uint8_t length) { return strcpy(text, "1"), 0; }
int hackrf_board_partid_serialno_read(void *device, uint32_t words[6]) { return memset(words, 1, 24), 0; }
int hackrf_si5351c_read(void *device, uint16_t address, uint16_t *value) { return *value = 0; }
uint32_t hackrf_compute_baseband_filter_bw(uint32_t hz) { return hz; }
uint32_t hackrf_compute_baseband_filter_bw_round_down_lt(uint32_t hz) { return hz / 4 * 3; }
int hackrf_set_baseband_filter_bandwidth(void *device, uint32_t hz) { return set("bandwidth", hz); }
int hackrf_set_freq(void *device, uint64_t hz) { return set("frequency", hz); }
int hackrf_set_sample_rate(void *device, double hz) { return set("rate", hz); }
int hackrf_set_amp_enable(void *device, uint8_t on) { return set("amp_gain", 14 * on); }
int hackrf_set_lna_gain(void *device, uint32_t db) { return db > 40 ? INVALID_PARAMETER : set("lna_gain", db / 8 * 8); }
int hackrf_set_vga_gain(void *device, uint32_t db) { return db > 62 ? INVALID_PARAMETER : set("vga_gain", db / 2 * 2); }
int hackrf_set_antenna_enable(void *device, uint8_t on) { return set("bias_tee", on); }
int hackrf_set_txvga_gain(void *device, uint32_t db) { return INVALID_PARAMETER; }
int hackrf_start_tx(void *device, void *on_transfer, void *user) { return INVALID_PARAMETER; }
int hackrf_stop_tx(void *device) { return INVALID_PARAMETER; }
int hackrf_is_streaming(void *device) { return is_streaming ? 1 : STREAMING_STOPPED; }
int hackrf_stop_rx(void *device) { return stop_thread(); }

struct device_list *hackrf_device_list(void)
{
    struct device_list *list = calloc(1, sizeof *list);
    list->count = is_plugged();
    return list;
}

static int deliver(float *values, int count)
{
    struct transfer transfer = {&handle, malloc(2 * count), 2 * count, 2 * count, context};
    for (int i = 0; i < 2 * count; i++)
        transfer.buffer[i] = (int)(128.5f + 127 * values[i]) - 128;
    int status = callback(&transfer);
    free(transfer.buffer);
    return status;
}

static void *run(void *unused) { return stream(131072, deliver), NULL; }

int hackrf_start_rx(void *device, typeof(callback) on_transfer, void *user)
{
    callback = on_transfer, context = user;
    return start_thread(run);
}
