id: modrec_scorer
label: Scorer
category: '[modrec]'
flags: [python]

parameters:
-   id: input
    label: Input
    dtype: enum
    default: "'frames'"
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
-   id: report
    label: Report (.html)
    dtype: file_save
    default: ''
-   id: overwrite
    label: Overwrite
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: part
-   id: every
    label: Update Every (results)
    dtype: int
    default: '1000'
    hide: part
-   id: print_accuracy
    label: Print Accuracy
    dtype: bool
    default: 'True'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: part

inputs:
-   domain: stream
    dtype: ${ 'float' if input == "'images'" else 'complex' }
    vlen: ${ height * width if input == "'images'" else length if input == "'frames'" else 1 }
-   domain: message
    id: results

outputs:
-   domain: message
    id: accuracy
    optional: true

asserts:
- ${ 2 <= length <= 65536 }
- ${ height > 0 and width > 0 and 2 <= height * width <= 65536 }
- ${ every > 0 }
- ${ report == '' or report.lower().endswith(('.html', '.htm')) }

templates:
    imports: from gnuradio import modrec
    make: |-
        modrec.scorer(
            input=${input},
            length=${length},
            height=${height},
            width=${width},
            report=${report},
            overwrite=${overwrite},
            every=${every},
            print_accuracy=${print_accuracy})

documentation: |-
    Compares a classifier's results with the truth tags. Connect it to the stream that the classifier takes, and to the
    classifier's results.

    The accuracy so far leaves the accuracy port as a pair, and a Function Probe can read it as accuracy.

    Report: a page of accuracy against SNR and Doppler, written when the flowgraph ends, with its numbers as JSON beside
    it. Empty for none.

file_format: 1
