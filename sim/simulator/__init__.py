"""The simulator: one pure step, which every run, training, comparison and environment loops over.

Start with `step`, which calls the rest in this order:

    plant       the world's readings, and later its move
    topology    who is in range
    controller  the node program's message, and later its update
    channel     which messages are sent, lost, delayed and counted, as the link models in `sim.links` decide
    buffer      where delayed messages wait
    inbox       what a node can do with the messages that it heard

A block is the nodes that one simulator steps. Only a run with several blocks needs `transport` and `halo`, which
move arrays between the blocks and have nothing to do with the simulated radio.
"""
