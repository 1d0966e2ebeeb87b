id: modrec_fading_channel
label: Fading Channel
category: '[modrec]'
flags: [python]

parameters:
-   id: sample_rate_hz
    label: Sample Rate (Hz)
    dtype: real
    default: '1e6'
-   id: fading
    label: Fading
    dtype: enum
    default: "'rice'"
    options: ["'none'", "'rayleigh'", "'rice'"]
    option_labels: [None, Rayleigh, Rice]
-   id: k_factor
    label: K Factor (ratio)
    dtype: real
    default: '4'
    hide: ${ 'none' if fading == "'rice'" else 'all' }
-   id: num_sinusoids
    label: Sinusoids
    dtype: int
    default: '32'
    hide: ${ 'part' if fading != "'none'" else 'all' }
-   id: doppler_hz
    label: Max Doppler (Hz)
    dtype: real_vector
    default: '[10]'
    hide: ${ 'none' if fading != "'none'" else 'all' }
-   id: los_doppler_hz
    label: Line-of-Sight Doppler (Hz)
    dtype: real
    default: '0'
    hide: ${ 'part' if fading == "'rice'" else 'all' }
-   id: path_delays_s
    label: Path Delays (s)
    dtype: real_vector
    default: '[0]'
    hide: part
-   id: path_gains_db
    label: Path Gains (dB)
    dtype: real_vector
    default: '[0]'
    hide: part
-   id: snr_db
    label: SNR (dB)
    dtype: real_vector
    default: '[20]'
-   id: snr_over
    label: SNR Over
    dtype: enum
    default: "'full_band'"
    options: ["'full_band'", "'band'"]
    option_labels: [The Full Band, The Occupied Band]
-   id: bandwidth_hz
    label: Signal Bandwidth (Hz)
    dtype: real
    default: '0'
    hide: ${ 'none' if snr_over == "'band'" else 'all' }
-   id: input_power
    label: Input Power
    dtype: real
    default: '0'
    hide: part
-   id: dwell
    label: Dwell (samples)
    dtype: int
    default: '131072'
    hide: part
-   id: redraw
    label: Redraw (samples)
    dtype: int
    default: '0'
    hide: part
-   id: seed
    label: Seed
    dtype: int
    default: '0'
    hide: part
-   id: freq_offset_hz
    label: Carrier Offset (Hz)
    category: Receiver
    dtype: real
    default: '0'
    hide: ${ 'none' if freq_offset_hz else 'part' }
-   id: freq_spread_hz
    label: Carrier Spread (Hz)
    category: Receiver
    dtype: real
    default: '0'
    hide: ${ 'none' if freq_spread_hz else 'part' }
-   id: phase_deg
    label: Phase (degrees)
    category: Receiver
    dtype: real
    default: '0'
    hide: ${ 'none' if phase_deg else 'part' }
-   id: phase_spread_deg
    label: Phase Spread (degrees)
    category: Receiver
    dtype: real
    default: '0'
    hide: ${ 'none' if phase_spread_deg else 'part' }
-   id: clock_offset_ppm
    label: Clock Offset (ppm)
    category: Receiver
    dtype: real
    default: '0'
    hide: ${ 'none' if clock_offset_ppm else 'part' }
-   id: passband_hz
    label: Passband (Hz)
    category: Receiver
    dtype: real
    default: '0'
    hide: ${ 'none' if passband_hz else 'part' }

inputs:
-   domain: stream
    dtype: complex

outputs:
-   domain: stream
    dtype: complex

asserts:
- ${ sample_rate_hz > 0 }
- ${ k_factor >= 0 }
- ${ 4 <= num_sinusoids <= 256 }
- ${ len(snr_db) > 0 and len(doppler_hz) > 0 }
- ${ 0 <= min(doppler_hz) and max(doppler_hz) <= sample_rate_hz / 2 }
- ${ len(path_delays_s) == len(path_gains_db) > 0 }
- ${ 0 <= min(path_delays_s) and max(path_delays_s) * sample_rate_hz <= 4096 }
- ${ abs(clock_offset_ppm) <= 50000 }
- ${ 0 <= passband_hz < sample_rate_hz }
- ${ input_power >= 0 }
- ${ dwell > 0 and redraw >= 0 and seed >= 0 }

templates:
    imports: from gnuradio import modrec
    make: |-
        modrec.fading_channel(
            sample_rate_hz=${sample_rate_hz},
            fading=${fading},
            k_factor=${k_factor},
            num_sinusoids=${num_sinusoids},
            doppler_hz=${doppler_hz},
            los_doppler_hz=${los_doppler_hz},
            path_delays_s=${path_delays_s},
            path_gains_db=${path_gains_db},
            snr_db=${snr_db},
            snr_over=${snr_over},
            bandwidth_hz=${bandwidth_hz},
            input_power=${input_power},
            dwell=${dwell},
            redraw=${redraw},
            seed=${seed},
            freq_offset_hz=${freq_offset_hz},
            freq_spread_hz=${freq_spread_hz},
            phase_deg=${phase_deg},
            phase_spread_deg=${phase_spread_deg},
            clock_offset_ppm=${clock_offset_ppm},
            passband_hz=${passband_hz})
    callbacks:
    - change(path_delays_s=${path_delays_s}, path_gains_db=${path_gains_db})
    - change(k_factor=${k_factor})
    - change(num_sinusoids=${num_sinusoids})
    - change(doppler_hz=${doppler_hz})
    - change(los_doppler_hz=${los_doppler_hz})
    - change(snr_db=${snr_db})
    - change(bandwidth_hz=${bandwidth_hz})
    - change(input_power=${input_power})
    - change(dwell=${dwell})
    - change(freq_offset_hz=${freq_offset_hz})
    - change(freq_spread_hz=${freq_spread_hz})
    - change(phase_deg=${phase_deg})
    - change(phase_spread_deg=${phase_spread_deg})
    - change(clock_offset_ppm=${clock_offset_ppm})

documentation: |-
    Fades each path, turns the carrier, slips the clock and adds noise. The mean gain is 1, and only the first path has
    a line of sight.

    SNR, Max Doppler: lists. The channel holds each SNR for Dwell samples, takes the next Doppler after the last SNR,
    and tags both.

    SNR Over: the occupied band is Signal Bandwidth wide or, with 0, as wide as a Modulated Source has tagged. Input
    Power: 0 measures it.

    Redraw: draws new fades, and new offsets within the spreads, after this many samples; 0 never does. For a dataset,
    set it to the frame length, or neighbouring frames share their fades.

    Passband: the width of a receiver filter after the noise; 0 for none.

    All but Sample Rate, Passband, Redraw and Seed can be changed while it runs.

file_format: 1
