id: modrec_dataset_source
label: Dataset Source
category: '[modrec]'
flags: [python]

parameters:
-   id: path
    label: File or Folder
    dtype: file_open
    default: 'dataset.h5'
-   id: output
    label: Output
    dtype: enum
    default: "'frames'"
    options: ["'frames'", "'images'"]
    option_labels: [Frames, Images]
-   id: length
    label: Frame Length
    dtype: int
    default: '128'
    hide: ${ 'none' if output == "'frames'" else 'all' }
-   id: height
    label: Image Height
    dtype: int
    default: '32'
    hide: ${ 'none' if output == "'images'" else 'all' }
-   id: width
    label: Image Width
    dtype: int
    default: '32'
    hide: ${ 'none' if output == "'images'" else 'all' }
-   id: repeat
    label: Repeat
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']

outputs:
-   domain: stream
    dtype: ${ 'float' if output == "'images'" else 'complex' }
    vlen: ${ height * width if output == "'images'" else length if output == "'frames'" else 1 }

asserts:
- ${ len(path) > 0 }
- ${ 2 <= length <= 65536 }
- ${ height > 0 and width > 0 and 2 <= height * width <= 65536 }

templates:
    imports: from gnuradio import modrec
    make: |-
        modrec.dataset_source(
            path=${path},
            output=${output},
            length=${length},
            height=${height},
            width=${width},
            repeat=${repeat})

documentation: |-
    Plays a dataset in its stored order, and tags the label, SNR and Doppler.

    It takes what a Dataset Sink or modrec generate wrote, your own arrays (.npz or HDF5), RadioML, or a folder of
    annotated SigMF recordings.

file_format: 1
