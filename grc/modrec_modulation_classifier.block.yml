id: modrec_modulation_classifier
label: Modulation Classifier
category: '[modrec]'
flags: [python]

parameters:
-   id: input
    label: Input
    dtype: enum
    default: "'stream'"
    options: ["'stream'", "'frames'", "'images'"]
    option_labels: [Stream, Frames, Images]
-   id: length
    label: Frame Length
    dtype: int
    default: '128'
    hide: ${ 'none' if input == "'frames'" else 'all' }
-   id: height
    label: Image Height
    dtype: int
    default: '32'
    hide: ${ 'none' if input == "'images'" else 'all' }
-   id: width
    label: Image Width
    dtype: int
    default: '32'
    hide: ${ 'none' if input == "'images'" else 'all' }
-   id: sample_rate_hz
    label: Sample Rate (Hz)
    dtype: real
    default: '0'
-   id: center_freq_hz
    label: Center Frequency (Hz)
    dtype: real
    default: '0'
-   id: overload
    label: When Overloaded
    dtype: enum
    default: "'wait'"
    options: ["'wait'", "'drop'"]
    option_labels: [Wait (files), Drop (radios)]
-   id: print_results
    label: Print Results
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: part
-   id: device
    label: Device
    dtype: enum
    default: "'auto'"
    options: ["'auto'", "'cpu'", "'cuda'"]
    option_labels: [Auto, CPU, CUDA]
    hide: part
-   id: model
    label: Model Folder
    dtype: string
    default: ''
    hide: ${ 'none' if model else 'part' }
-   id: pinned
    label: Pin to Version
    category: Learning
    dtype: int
    default: '-1'
    hide: ${ 'part' if pinned < 0 else 'none' }
-   id: learner
    label: Remote Learner
    category: Learning
    dtype: string
    default: ''
    hide: ${ 'none' if learner else 'part' }
-   id: key
    label: Key File
    category: Learning
    dtype: file_open
    default: ''
    hide: ${ 'part' if learner else 'all' }
-   id: route
    label: Route
    category: Routing
    dtype: string
    default: ''
    hide: ${ 'none' if route else 'part' }
-   id: route_rate_hz
    label: Routed Rate (Hz)
    category: Routing
    dtype: real
    default: '0'
    hide: ${ 'none' if route else 'all' }

inputs:
-   domain: stream
    dtype: ${ 'float' if input == "'images'" else 'complex' }
    vlen: ${ height * width if input == "'images'" else length if input == "'frames'" else 1 }

outputs:
-   domain: message
    id: results
    optional: true
-   domain: message
    id: signals
    optional: true

asserts:
- ${ route_rate_hz >= 0 }
- ${ sample_rate_hz >= 0 }
- ${ pinned >= -1 }
- ${ learner == '' or (learner.startswith('tcp://') and key != '') }
- ${ 2 <= length <= 65536 }
- ${ height > 0 and width > 0 and 2 <= height * width <= 65536 }

templates:
    imports: from gnuradio import modrec
    make: |-
        modrec.modulation_classifier(
            input=${input},
            length=${length},
            height=${height},
            width=${width},
            sample_rate_hz=${sample_rate_hz},
            center_freq_hz=${center_freq_hz},
            overload=${overload},
            print_results=${print_results},
            device=${device},
            model=${model},
            pinned=${pinned},
            learner=${learner},
            key=${key},
            route=${route},
            route_rate_hz=${route_rate_hz})
    callbacks:
    - set_sample_rate_hz(${sample_rate_hz})
    - set_center_freq_hz(${center_freq_hz})

documentation: |-
    Finds every signal in a complex stream and names its modulation, or names every frame or image.

    Sends one message for each burst, frame or image, and at least one a second for a lasting signal: a dictionary with
    the label, confidence, family, track, position, frequency, bandwidth, SNR and symbol rate.

    Sample Rate, Center Frequency: 0 where unknown; frequencies are then in cycles a sample. The tags rx_rate, rx_freq
    and rx_time override them.

    When Overloaded: Wait loses nothing, and slows the source. Drop keeps up with a radio, reports what it dropped, and
    times results by this computer's clock unless the radio tags a date of its own.

    Model Folder: empty for a shipped model. That for frames needs 128 samples at 4 a symbol, and that for images 32 by
    32 pixels at 64 a symbol, both centred.

    Pin to Version: -1 takes up each new version that is taught, while it runs; 0 keeps the model as it came.

    Remote Learner, Key File: take versions from a learner at tcp://host:port, with a key that modrec keys made there.

    Route: labels or families, with commas between them, or all. Each such signal leaves the signals port as PDUs of
    up to 4096 samples, centred and filtered, and with no gaps while it lasts. Routed Rate: 0 is four times its bandwidth.

file_format: 1
