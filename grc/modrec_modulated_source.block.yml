id: modrec_modulated_source
label: Modulated Source
category: '[modrec]'
flags: [python]

parameters:
-   id: modes
    label: Modes
    dtype: string
    default: 'BPSK, QPSK, 8PSK, 2FSK, 16QAM'
-   id: output
    label: Output
    dtype: enum
    default: "'baseband'"
    options: ["'baseband'", "'if'", "'scenes'"]
    option_labels: [Complex Baseband, Real IF, Scenes]
-   id: samples_per_symbol
    label: Samples per Symbol
    dtype: real
    default: '4'
    hide: ${ 'none' if output != "'scenes'" else 'all' }
-   id: pulse
    label: Pulse
    dtype: enum
    default: "'rrc'"
    options: ["'rrc'", "'rectangular'"]
    option_labels: [Root Raised Cosine, Rectangular]
    hide: ${ 'none' if output != "'scenes'" else 'all' }
-   id: rolloff
    label: Roll-off
    dtype: real
    default: '0.35'
    hide: ${ 'part' if output != "'scenes'" and pulse == "'rrc'" else 'all' }
-   id: fsk_index
    label: FSK Index
    dtype: real
    default: '0.5'
    hide: ${ 'part' if output != "'scenes'" else 'all' }
-   id: aligned
    label: Start on a Symbol
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: ${ 'part' if output != "'scenes'" else 'all' }
-   id: carrier
    label: IF (cycles a sample)
    dtype: real
    default: '1 / 32'
    hide: ${ 'none' if output == "'if'" else 'all' }
-   id: num_signals
    label: Signals in a Scene
    dtype: int
    default: '4'
    hide: ${ 'none' if output == "'scenes'" else 'all' }
-   id: sample_rate_hz
    label: Sample Rate (Hz)
    dtype: real
    default: '1e6'
    hide: ${ 'none' if output == "'scenes'" else 'all' }
-   id: dwell
    label: Dwell (samples)
    dtype: int
    default: '131072'
-   id: redraw
    label: Redraw (samples)
    dtype: int
    default: '0'
    hide: ${ 'part' if output != "'scenes'" else 'all' }
-   id: seed
    label: Seed
    dtype: int
    default: '0'
    hide: part

outputs:
-   domain: stream
    dtype: ${ 'float' if output == "'if'" else 'complex' }

asserts:
- ${ len(modes.strip()) > 0 }
- ${ 2 <= samples_per_symbol <= 10000 }
- ${ 0.01 <= rolloff <= 1 }
- ${ fsk_index > 0 }
- ${ 0 < carrier < 0.5 }
- ${ 1 <= num_signals <= 64 }
- ${ sample_rate_hz > 0 }
- ${ dwell >= 2 }
- ${ redraw == 0 or (redraw > 0 and dwell % redraw == 0) }
- ${ seed >= 0 }

templates:
    imports: from gnuradio import modrec
    make: |-
        modrec.modulated_source(
            modes=${modes},
            output=${output},
            samples_per_symbol=${samples_per_symbol},
            pulse=${pulse},
            rolloff=${rolloff},
            fsk_index=${fsk_index},
            aligned=${aligned},
            carrier=${carrier},
            num_signals=${num_signals},
            sample_rate_hz=${sample_rate_hz},
            dwell=${dwell},
            redraw=${redraw},
            seed=${seed})

documentation: |-
    Sends each mode for Dwell samples, in turn and without end, at unit power, and tags each with its label.

    Modes: any of OOK, 4ASK, 8ASK, PAM4, 2FSK, GFSK, 4FSK, 8FSK, BPSK, QPSK, 8PSK, OQPSK, PI4DQPSK, 16QAM, 64QAM, OFDM,
    AM, DSB, SSB, NBFM, WBFM, AFSK, LFM, LoRa, Barker, CW, 32APSK, 16FSK, Costas, FMCW, Frank, DTMF. The mode noise
    sends silence, for a Fading Channel to fill.

    Output: Scenes sends bands of several of these modes at once, in noise, each Dwell samples long, for the wideband
    classifier. Each transmission gets a tag.

    Redraw: begins a new transmission, with new timing, after this many samples; 0 begins one at each mode. For a
    dataset, set it to the frame length.

file_format: 1
