"""Rendering of decipherments: export formats, the interlinear view and the HTML report."""
