from patentstream.inference.in_process import InProcessModels
from tests.pinned.answers import answers_of, rewrite_pins

rewrite_pins(answers_of(InProcessModels()))
