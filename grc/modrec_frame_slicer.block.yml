id: modrec_frame_slicer
label: Frame Slicer
category: '[modrec]'
flags: [python]

parameters:
-   id: real
    label: Input
    dtype: enum
    default: 'False'
    options: ['False', 'True']
    option_labels: [Complex, Float]
-   id: length
    label: Frame Length
    dtype: int
    default: '128'
-   id: hop
    label: Hop
    dtype: int
    default: '0'
    hide: ${ 'none' if hop else 'part' }
-   id: normalise
    label: Normalise
    dtype: enum
    default: "'power'"
    options: ["'power'", "'peak'", "'none'"]
    option_labels: [Unit Power, Unit Peak, None]
-   id: squelch
    label: Squelch
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: part
-   id: squelch_dbfs
    label: Squelch Level (dBFS)
    dtype: real
    default: '-40'
    hide: ${ 'none' if squelch else 'all' }

inputs:
-   domain: stream
    dtype: ${ 'float' if real == 'True' else 'complex' }

outputs:
-   domain: stream
    dtype: ${ 'float' if real == 'True' else 'complex' }
    vlen: ${ length }

asserts:
- ${ 2 <= length <= 65536 }
- ${ hop >= 0 }

templates:
    imports: from gnuradio import modrec
    make: |-
        modrec.frame_slicer(
            real=${real},
            length=${length},
            hop=${hop},
            normalise=${normalise},
            squelch_dbfs=${squelch_dbfs} if ${squelch} else None)

documentation: |-
    Cuts a stream into frames. Tags go with their frame. No frame spans a retune, or a change of label, SNR or Doppler.

    Hop: samples from one frame to the next; 0 is the frame length.

    Squelch: leaves out frames whose mean power is under the level. Tags tell the blocks downstream where each frame lay
    in the stream.

file_format: 1
