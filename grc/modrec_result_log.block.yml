id: modrec_result_log
label: Result Log
category: '[modrec]'
flags: [python]

parameters:
-   id: path
    label: Log File
    dtype: file_save
    default: 'results.jsonl'
-   id: folder
    label: Folder for Signals
    dtype: string
    default: 'signals'
-   id: budget_mb
    label: Disk Budget (MB)
    dtype: real
    default: '500'

inputs:
-   domain: message
    id: results
    optional: true
-   domain: message
    id: signals
    optional: true

asserts:
- ${ budget_mb >= 0 }

templates:
    imports: from gnuradio import modrec
    make: |-
        modrec.result_log(
            path=${path},
            folder=${folder},
            budget_mb=${budget_mb})

documentation: |-
    Appends a classifier's results to a file: CSV if its name ends in .csv, and otherwise JSON Lines. Empty for none.
    Several classifiers may share it, and the file may be rotated while it runs.

    What the classifier routes to the signals port is saved in the folder as SigMF, ready for modrec teach. Set the
    classifier's Route to unknown to collect what it cannot name.

    Disk Budget: once the folder holds this much, no more is saved. Nothing is deleted.

file_format: 1
