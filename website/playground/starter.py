def last_time(n, rng):
    """what followed this letter before"""
    letters = list("abcdef")
    text = "".join(rng.choice(letters, n))
    answers = ""
    for i, letter in enumerate(text):
        last = text.rfind(letter, 0, i)
        if last >= 0:
            answers += text[last + 1]
        else:
            answers += " "  # no answer
    return text, answers
