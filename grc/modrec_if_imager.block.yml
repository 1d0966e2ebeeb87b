id: modrec_if_imager
label: IF Imager
category: '[modrec]'
flags: [python]

parameters:
-   id: real
    label: Input
    dtype: enum
    default: 'False'
    options: ['False', 'True']
    option_labels: [Complex Baseband, Real IF]
-   id: height
    label: Image Height
    dtype: int
    default: '32'
-   id: width
    label: Image Width
    dtype: int
    default: '32'
-   id: carrier
    label: IF (cycles a sample)
    dtype: real
    default: '1 / 32'

inputs:
-   domain: stream
    dtype: ${ 'float' if real == 'True' else 'complex' }
    vlen: ${ height * width }

outputs:
-   domain: stream
    dtype: float
    vlen: ${ height * width }

asserts:
- ${ height > 0 and width > 0 and 2 <= height * width <= 65536 }
- ${ 0 < carrier < 0.5 }

templates:
    imports: from gnuradio import modrec
    make: |-
        modrec.if_imager(
            real=${real},
            height=${height},
            width=${width},
            carrier=${carrier})

documentation: |-
    Turns each frame of real IF samples into a grayscale image, row by row, from 0 at its least sample to 1 at its
    greatest. Complex baseband is first moved up to the IF.

    The shipped image model needs 32 by 32 pixels, an IF of 1/32, and 64 samples a symbol.

file_format: 1
