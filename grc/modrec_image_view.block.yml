id: modrec_image_view
label: Image View
category: '[modrec]'
flags: [python]

parameters:
-   id: height
    label: Image Height
    dtype: int
    default: '32'
-   id: width
    label: Image Width
    dtype: int
    default: '32'
-   id: gui_hint
    label: GUI Hint
    dtype: gui_hint
    hide: part

inputs:
-   domain: stream
    dtype: float
    vlen: ${ height * width }

asserts:
- ${ height > 0 and width > 0 and 2 <= height * width <= 65536 }

templates:
    imports: from gnuradio import modrec
    make: |-
        modrec.image_view(
            height=${height},
            width=${width})
        ${gui_hint() % ('self.%s.widget' % id)}

documentation: |-
    Shows the IF Imager's latest image, ten times a second. The flowgraph needs the QT GUI option.

file_format: 1
