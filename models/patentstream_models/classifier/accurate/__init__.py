"""`accurate`: a pretrained BERT fine-tuned with LoRA, in an ensemble with a copy of `fast`."""
