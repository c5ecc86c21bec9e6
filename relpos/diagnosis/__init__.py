"""Tools that tell whether an implementation is right.

What users call::

    diagnosis.py        `diagnose`, by way of judge_forward.py and judge_gradients.py
    layer_diagnosis.py  `diagnose_layer`
    gradients.py        `gradcheck`
    marking.py          `relpos check FILE`, with loading.py and notebooks.py
    library.py          `relpos check` alone, on the calls in examples.py
    vectors.py          `relpos vectors`, on the same calls

Both diagnoses go through the same steps::

    choose inputs       probing.py, layer_probing.py
    run the function    running.py
    try to name it      matching.py compares it with faulty.py or faulty_layer.py, which have a
                        switch for each mistake in catalogue.py
    or else measure     stages.py and sizes.py find where; forward_facts.py, gradient_facts.py
                        and comparing.py find how
    put it in words     findings.py
"""
