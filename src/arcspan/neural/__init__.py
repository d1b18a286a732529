"""What networks need at parse time: character and word features, and ONNX sessions."""
