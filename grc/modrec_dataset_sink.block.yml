id: modrec_dataset_sink
label: Dataset Sink
category: '[modrec]'
flags: [python]

parameters:
-   id: path
    label: File
    dtype: file_save
    default: 'dataset.h5'
-   id: input
    label: Input
    dtype: enum
    default: "'frames'"
    options: ["'frames'", "'images'"]
    option_labels: [Frames, Images]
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
-   id: num_frames
    label: Number of Frames
    dtype: int
    default: '0'
-   id: label
    label: Label if Untagged
    dtype: string
    default: ''
    hide: ${ 'none' if label else 'part' }
-   id: overwrite
    label: Overwrite
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: part

inputs:
-   domain: stream
    dtype: ${ 'float' if input == "'images'" else 'complex' }
    vlen: ${ height * width if input == "'images'" else length if input == "'frames'" else 1 }

asserts:
- ${ len(path) > 0 }
- ${ 2 <= length <= 65536 }
- ${ height > 0 and width > 0 and 2 <= height * width <= 65536 }
- ${ num_frames >= 0 }

templates:
    imports: from gnuradio import modrec
    make: |-
        modrec.dataset_sink(
            path=${path},
            input=${input},
            length=${length},
            height=${height},
            width=${width},
            num_frames=${num_frames},
            label=${label},
            overwrite=${overwrite})

documentation: |-
    Writes frames or images to an HDF5 file for modrec train and modrec evaluate, with the label, SNR, Doppler and
    settings that their tags give.

    Number of Frames: ends the flowgraph after this many; with 0 the file is finished when the flowgraph stops. Until it
    is finished, its name ends in .partial.

    Label if Untagged: for frames from a radio.

file_format: 1
