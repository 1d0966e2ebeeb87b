id: modrec_capture_sink
label: Capture Sink
category: '[modrec]'
flags: [python]

parameters:
-   id: real
    label: Input
    dtype: enum
    default: 'False'
    options: ['False', 'True']
    option_labels: [Complex, Float]
-   id: label
    label: Label
    dtype: string
    default: 'new mode'
-   id: trigger
    label: Trigger
    dtype: raw
    default: 'False'
-   id: sample_rate_hz
    label: Sample Rate (Hz)
    dtype: real
    default: '1e6'
-   id: center_freq_hz
    label: Center Frequency (Hz)
    dtype: real
    default: '0'
-   id: low_hz
    label: Lowest Frequency (Hz)
    dtype: real
    default: '0'
-   id: high_hz
    label: Highest Frequency (Hz)
    dtype: real
    default: '0'
-   id: duration_s
    label: Duration (s)
    dtype: real
    default: '1'
-   id: kind
    label: Teach As
    dtype: enum
    default: 'None'
    options: ['None', "'mode'", "'system'"]
    option_labels: [Automatic, Mode, System]
    hide: part
-   id: model
    label: Model Folder
    dtype: string
    default: ''
    hide: ${ 'none' if model else 'part' }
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

inputs:
-   domain: stream
    dtype: ${ 'float' if real == 'True' else 'complex' }
-   domain: message
    id: control
    optional: true

outputs:
-   domain: message
    id: status
    optional: true

asserts:
- ${ sample_rate_hz > 0 }
- ${ duration_s > 0 }
- ${ low_hz <= high_hz }
- ${ learner == '' or (learner.startswith('tcp://') and key != '') }

templates:
    imports: from gnuradio import modrec
    make: |-
        modrec.capture_sink(
            real=${real},
            label=${label},
            trigger=${trigger},
            sample_rate_hz=${sample_rate_hz},
            center_freq_hz=${center_freq_hz},
            low_hz=${low_hz},
            high_hz=${high_hz},
            duration_s=${duration_s},
            kind=${kind},
            model=${model},
            learner=${learner},
            key=${key})
    callbacks:
    - change(label=${label})
    - change(sample_rate_hz=${sample_rate_hz})
    - change(center_freq_hz=${center_freq_hz})
    - change(low_hz=${low_hz})
    - change(high_hz=${high_hz})
    - change(duration_s=${duration_s})
    - set_trigger(${trigger})

documentation: |-
    When Trigger turns true, records for the Duration and teaches the signal under the Label. Running classifiers then
    answer with it. It starts a learner if none is running, and keeps captures on disk while that is away.

    Lowest and Highest Frequency: where the signal is, absolute or as offsets from the centre. Equal values take the
    strongest signal in the band.

    Label, Trigger, the frequencies and Duration follow GUI widgets. The control port takes them too, as a dictionary or
    as one pair, under the keys label, trigger, low_hz, high_hz and duration_s.

    Model Folder: as in the classifier; frames and images are the other shipped models. For those, connect the stream
    that the Frame Slicer takes.

    What becomes of each capture is printed, and leaves the status port.

file_format: 1
