"""The explorer: attention as one HTML page that you can point at.

NumPy does the attention, and the page draws it::

    contents.py     every number that the page shows
    page.py         `explore`: puts them in `template.html`, with `style.css` and the scripts

The scripts are joined in this order, with no build step. Each uses only those before it::

    drawing.js      tools that know nothing about attention
    head.js         the numbers of the head on show, and the controls that choose it
    sentence.js     the three pictures. Each is drawn once for a head,
    map.js          and then marked
    tables.js       for each choice of a pair or a row
    words.js        the numbers of that choice, spelt out
    window.js       light or dark, and the height of a notebook's frame
    explorer.js     the mouse, touch and the keyboard make the choice
"""
