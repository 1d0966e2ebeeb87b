id: modrec_monitor
label: Monitor
category: '[modrec]'
flags: [python]

parameters:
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
-   id: gui_hint
    label: GUI Hint
    dtype: gui_hint
    hide: part

inputs:
-   domain: stream
    dtype: complex

outputs:
-   domain: message
    id: results
    optional: true
-   domain: message
    id: signals
    optional: true

asserts:
- ${ sample_rate_hz >= 0 }
- ${ route_rate_hz >= 0 }
- ${ learner == '' or (learner.startswith('tcp://') and key != '') }

templates:
    imports: from gnuradio import modrec
    make: |-
        modrec.monitor(
            sample_rate_hz=${sample_rate_hz},
            center_freq_hz=${center_freq_hz},
            overload=${overload},
            device=${device},
            model=${model},
            learner=${learner},
            key=${key},
            route=${route},
            route_rate_hz=${route_rate_hz})
        ${gui_hint() % ('self.%s.widget' % id)}
    callbacks:
    - set_sample_rate_hz(${sample_rate_hz})
    - set_center_freq_hz(${center_freq_hz})

documentation: |-
    A Modulation Classifier with a window: a waterfall with a box and a label on each signal, a table of the signals,
    and plots of the one that is selected. The flowgraph needs the QT GUI option.

    Type a name and press Teach to teach the selected signal. Undo rolls the last lesson back. The wheel zooms in
    frequency.

    Its parameters and ports are those of the Modulation Classifier.

file_format: 1
