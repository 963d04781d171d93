"""The passes that there are."""

from support import random_layers as layers
from support.random_steps import new_input

# Each pass, and the step that gives a random program something for it to do.
PASSES = {
    **dict.fromkeys(["ExpandZeroDim", "ConstPropagate"], layers.constants),
    **dict.fromkeys(
        ["FillConstantRewriter", "FillConstantFolding", "ConstantFolding"], layers.fills
    ),
    **dict.fromkeys(["BatchNormFolding", "AlterLayout"], layers.convolution),
    **dict.fromkeys(["TransposeFoldingInput", "TransposeFoldingOutput"], layers.matmul),
    **dict.fromkeys(
        ["GemmRewriter", "DotMerger", "NarrowDotMerger", "DenseMergePass"], layers.matmul
    ),
    **dict.fromkeys(
        [
            "TranslateSpellings",
            "SimplifyRegions",
            "SimplifyFoldedRegions",
            "LoopScalarMaps",
            "BatchMaps",
            "SinkIntoRegions",
            "SinkFoldedConstants",
            "ExpandSmallRoutines",
            "DoubleBufferStencils",
            "ForwardWrites",
            "ArrangeCarriedArrays",
            "CarryRecurrences",
            "InterchangeLoops",
            "HoistInvariants",
            "WriteInPlace",
            "ParallelizeLoops",
            "SplitPairWrites",
        ],
        new_input,
    ),
    "ReduceSplit": layers.tall_reduce,
    "AutoCast": new_input,
    "Decomposer": new_input,
    "RemoveIdentity": new_input,
    "CastCollapsing": new_input,
    "TransposeCollapsing": new_input,
    "AutoBroadcast": new_input,
    "CommonSubexpressionEliminationPass": layers.fills,
    "DeadCodeEliminate": new_input,
    "DCE": new_input,
    "InferShape": new_input,
    "TransToCustomCallPass": layers.matmul,
    "BuildNonFusedGroupsPass": new_input,
    "OpFusion": new_input,
    "OpFusionPass": new_input,
    "FusionMergePass": new_input,
    "StitchFusionPass": new_input,
    "SingleGroupOptimizePass": layers.fills,
    "CheckFusionAccuracyPass": new_input,
    "ConvolveInputGradients": layers.convolution,
    "WinogradConvolution": layers.convolution,
    "IntegerProducts": layers.matmul,
    "AttentionFusionPass": layers.matmul,
}
