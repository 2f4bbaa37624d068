"""Two synthetic proteins, and synthetic results for them in each tool's output format."""

import io
from dataclasses import dataclass

from polyloc.elements.parsers.registry import TOOLS
from polyloc.proteins.protein import Protein

SEQUENCES = {
    "alpha": "MKLVLLFALLAVALAGSAQAEDCPNGWTRYQGSCYKFVSEKKTWEDAEKHCQSLGGHLAS",
    "beta": "MSDKEERRPLIFLALGVIALLIVGIFWLYKRNPEDSTQHGYVLAIIGLVFIIAGLLVMLWRKKRSESQDE",
}
FASTA = "".join(f">{name}\n{sequence}\n" for name, sequence in SEQUENCES.items())


def make_proteins(*pairs):
    """Make proteins from (header, sequence) pairs, by default those of `SEQUENCES`."""
    return [
        Protein(record, header.split()[0], header, sequence)
        for record, (header, sequence) in enumerate(pairs or SEQUENCES.items(), start=1)
    ]


def parse_tool_output(tool, content):
    file = io.BytesIO(content if isinstance(content, bytes) else content.encode())
    return list(TOOLS[tool].parse_file(file))


def get_feature_spans(opinion):
    return [(feature.kind, feature.start, feature.end) for feature in opinion.features]


@dataclass(frozen=True)
class Sample:
    """A tool's output for alpha and then beta."""

    tool: str
    text: str
    expected_values: tuple[dict, dict]
    """A subset of each protein's scores or measures."""
    expected_features: tuple[list, list] = ([], [])


_SIGNAL_SPANS = [("signal_peptide", 1, 20)]
_HELIX_SPANS = [
    ("inside", 1, 9),
    ("helix", 10, 29),
    ("outside", 30, 40),
    ("helix", 41, 60),
    ("inside", 61, 70),
]
_DEEPLOC_COLUMNS = (
    "Cytoplasm,Nucleus,Extracellular,Cell membrane,Mitochondrion,Plastid,Endoplasmic reticulum,"
    "Lysosome/Vacuole,Golgi apparatus,Peroxisome"
)
_DEEPLOC_SCORES = (
    {"extracellular": 0.93, "cytoplasm": 0.11, "peroxisome": 0.0001},
    {"cell_membrane": 0.72, "endoplasmic_reticulum": 0.66},
)
_TOPOLOGY_MEASURES = {"SP": 1, "helices": 0}, {"SP": 0, "helices": 2}
_MULOCDEEP_TEMPLATE = (
    ">{}:\tNucleus:0.01\tCytoplasm:0.02\tSecreted:{}\tMitochondrion:0.01\tMembrane:{}\t"
    "Endoplasmic:0.05\tPlastid:0.01\tGolgi_apparatus:0.01\tLysosome:0.01\tPeroxisome:0.01\t"
    "prediction:{}|\n"
)
_CELLO_TEMPLATE = """<html><h2>CELLO RESULTS</h2><pre><code>SeqID: {}
\tCELLO prediction:
\t\t\t(predictor \tlocation  \treliable-index)
\t\t\tComposition\tNuclear\t\t0.333

\tCombined SVM classifier:
\t\t\t\t\tExtracellular\t{}
\t\t\t\t\tPlasmaMembrane\t{}
\t\t\t\t\tCytoplasmic\t0.400
\t\t\t\t\tCytoskeletal\t0.100
\t\t\t\t\tER\t\t0.500

**************************************
</code></pre></html>
"""
_PSORTB_TEMPLATE = """SeqID: {0}
  Analysis Report:
    ModHMM-           Unknown                       [No internal helices found]
  Localization Scores:
    {1}    9.60
    Cytoplasmic            0.40
  Final Prediction:
    {1}    9.60

-----------------------------------------

"""

SAMPLES = {
    "deeploc-2.0": Sample(
        "deeploc",
        f"Protein_ID,Localizations,Signals,{_DEEPLOC_COLUMNS}\n"
        "alpha,Extracellular,Signal peptide,0.11,0.05,0.93,0.2,0.03,0.01,0.15,0.2,0.1,1e-04\n"
        "beta,Cell membrane|Endoplasmic reticulum,,0.1,0.1,0.02,0.72,0.1,0.01,0.66,0.3,0.4,0.02\n",
        _DEEPLOC_SCORES,
    ),
    "deeploc-2.1": Sample(
        "deeploc",
        f"Protein_ID,Localizations,Signals,Membrane types,{_DEEPLOC_COLUMNS},Peripheral,Soluble\n"
        "alpha,Extracellular,,Soluble,0.11,0.05,0.93,0.2,0.03,0.01,0.15,0.2,0.1,0.0001,0.2,0.9\n"
        "beta,Cell membrane,,Transmembrane,0.1,0.1,0.02,0.72,0.1,0.01,0.66,0.3,0.4,0.02,0.1,0.1\n",
        _DEEPLOC_SCORES,
    ),
    "deeploc-1.0": Sample(
        "deeploc",
        "ID\tLocation\tMembrane\tNucleus\tCytoplasm\tExtracellular\tMitochondrion\tCell_membrane\t"
        "Endoplasmic_reticulum\tPlastid\tGolgi_apparatus\tLysosome/Vacuole\tPeroxisome\n"
        "alpha\tExtracellular\t0.05\t0.0\t0.02\t0.9\t0.0\t0.01\t0.04\t0.0\t0.0\t0.03\t0.0\n"
        "beta\tCell_membrane\t0.99\t0.0\t0.0\t0.0\t0.0\t0.6\t0.3\t0.0\t0.1\t0.0\t0.0\n",
        ({"extracellular": 0.9, "cell_membrane": 0.01}, {"cell_membrane": 0.6, "golgi": 0.1}),
    ),
    "deeplocpro": Sample(
        "deeplocpro",
        ",ACC,Localization,Cell wall & surface,Extracellular,Cytoplasmic,Cytoplasmic Membrane,"
        "Outer Membrane,Periplasmic\n"
        "0,alpha,Periplasmic,0.1000,0.2000,0.0000,0.0000,0.1000,0.6000\n"
        "1,beta,Cytoplasmic Membrane,0.0000,0.0000,0.0500,0.9500,0.0000,0.0000\n",
        ({"periplasm": 0.6, "cell_wall": 0.1}, {"cell_membrane": 0.95, "cytoplasm": 0.05}),
    ),
    "targetp-1.1": Sample(
        "targetp",
        "### targetp v1.1 prediction results ###\nUsing PLANT networks.\n\n"
        "Name                  Len     cTP    mTP     SP  other  Loc  RC  TPlen\n"
        "----------------------------------------------------------------------\n"
        "alpha                  60   0.050  0.050  0.900  0.200   S    2     20\n"
        "beta                   70   0.100  0.550  0.100  0.750   _    4      -\n"
        "----------------------------------------------------------------------\n"
        "cutoff                      0.000  0.000  0.000  0.000\n",
        ({"SP": 0.75}, {"mTP": 0.3667, "cTP": 0.0667}),
        (_SIGNAL_SPANS, []),
    ),
    "targetp-2": Sample(
        "targetp",
        "# TargetP-2.0\tOrganism: Plant\tTimestamp: 20300101000000\n"
        "# ID\tPrediction\tnoTP\tSP\tmTP\tcTP\tluTP\tCS Position\n"
        "alpha\tluTP\t0.01\t0.01\t0.03\t0.15\t0.80\tCS pos luTP: 44-45. AQA-ED. Pr: 0.71\n"
        "beta\tnoTP\t0.96\t0.01\t0.01\t0.01\t0.01\t\n",
        ({"luTP": 0.8, "cTP": 0.15}, {"SP": 0.01}),
        ([("thylakoid_transit_peptide", 1, 44)], []),
    ),
    "signalp-4.1-short": Sample(
        "signalp",
        "# SignalP-4.1 euk predictions\n"
        "# name   Cmax  pos  Ymax  pos  Smax  pos  Smean   D     ?  Dmaxcut    Networks-used\n"
        "alpha    0.700  23  0.780  21  0.920  14  0.830   0.890 Y  0.450      SignalP-noTM\n"
        "beta     0.110  57  0.118  12  0.154   1  0.115   0.100 N  0.500      SignalP-TM\n",
        ({"SP": 0.9}, {"SP": 0.1}),
        (_SIGNAL_SPANS, []),
    ),
    "signalp-4.1-summary": Sample(
        "signalp",
        "# SignalP-4.1 euk predictions\n# Measure  Position  Value   Cutoff   signal peptide?\n"
        "       D     1-20    0.890   0.450   YES\n"
        "Name=alpha\tSP='YES' Cleavage site between pos. 20 and 21: AQA-ED D=0.890 D-cutoff=0.450 "
        "Networks=SignalP-noTM\n"
        "Name=beta\tSP='NO' D=0.100 D-cutoff=0.500 Networks=SignalP-TM\n",
        ({"SP": 0.9}, {"SP": 0.1}),
        (_SIGNAL_SPANS, []),
    ),
    "signalp-5": Sample(
        "signalp",
        "# SignalP-5.0\tOrganism: Eukarya\tTimestamp: 20300101000000\n"
        "# ID\tPrediction\tSP(Sec/SPI)\tOTHER\tCS Position\n"
        "alpha\tSP(Sec/SPI)\t0.98\t0.02\tCS pos: 20-21. AQA-ED. Pr: 0.88\n"
        "beta\tOTHER\t0.04\t0.96\t\n",
        ({"SP": 0.98}, {"SP": 0.04}),
        (_SIGNAL_SPANS, []),
    ),
    "signalp-6": Sample(
        "signalp",
        "# SignalP-6.0\tOrganism: Other\tTimestamp: 20300101000000\n"
        "# ID\tPrediction\tOTHER\tSP(Sec/SPI)\tLIPO(Sec/SPII)\tTAT(Tat/SPI)\tTATLIPO(Tat/SPII)\t"
        "PILIN(Sec/SPIII)\tCS Position\n"
        "alpha\tLIPO\t0.0\t0.2\t0.800051\t0.0\t0.0\t0.0\tCS pos: 20-21. Pr: 0.9\n"
        "beta\tOTHER\t1.000071\t0.0\t0.0\t0.0\t0.0\t0.0\t\n",
        ({"SP": 1}, {"SP": 0}),
        ([("lipoprotein_signal_peptide", 1, 20)], []),
    ),
    "wolfpsort": Sample(
        "wolfpsort",
        "# k used for kNN is: 32\n#Warning: skipping short_one\n"
        "alpha extr 24, lyso 4, E.R. 2\n"
        "beta plas 16, cyto_nucl 6.5, cyto 7, nucl 4, cysk 2, E.R._mito 2\n",
        (
            {"extracellular": 0.75, "lysosome_vacuole": 0.125},
            {"cell_membrane": 0.5, "cytoplasm": 0.3125, "nucleus": 0.1562},
        ),
    ),
    "wolfpsort-web": Sample(
        "wolfpsort",
        "alpha details extr: 7, chlo: 3.5, nucl: 2\nbeta details plas: 14\n",
        ({"extracellular": 0.5, "plastid": 0.25}, {"cell_membrane": 1}),
    ),
    "phobius-short": Sample(
        "phobius",
        "SEQENCE ID                     TM SP PREDICTION\n"
        "alpha                           0  Y n3-14c20/21o\n"
        "beta                            2  0 i10-29o41-60i\n",
        _TOPOLOGY_MEASURES,
        (_SIGNAL_SPANS, _HELIX_SPANS[:-1]),
    ),
    "phobius-long": Sample(
        "phobius",
        "ID   alpha\nFT   SIGNAL        1     20\nFT   DOMAIN        1      2       N-REGION.\n"
        "FT   DOMAIN       21     60       NON CYTOPLASMIC.\n//\n"
        "ID   beta\nFT   DOMAIN        1      9       CYTOPLASMIC.\nFT   TRANSMEM     10     29\n"
        "FT   DOMAIN       30     40       NON CYTOPLASMIC.\nFT   TRANSMEM     41     60\n"
        "FT   DOMAIN       61     70       CYTOPLASMIC.\n//\n",
        _TOPOLOGY_MEASURES,
        (_SIGNAL_SPANS, _HELIX_SPANS),
    ),
    "tmhmm-short": Sample(
        "tmhmm",
        "alpha\tlen=60\tExpAA=9.10\tFirst60=9.10\tPredHel=0\tTopology=o\n"
        "beta\tlen=70\tExpAA=40.20\tFirst60=40.10\tPredHel=2\tTopology=i10-29o41-60i\n",
        ({"helices": 0}, {"helices": 2}),
        ([], _HELIX_SPANS),
    ),
    "tmhmm-long": Sample(
        "tmhmm",
        "# alpha Length: 60\n# alpha Number of predicted TMHs:  0\n"
        "alpha\tTMHMM2.0\toutside\t     1    60\n# beta Length: 70\n"
        + "".join(
            f"beta\tTMHMM2.0\t{kind.replace('helix', 'TMhelix')}\t{start:6}{end:6}\n"
            for kind, start, end in _HELIX_SPANS
        ),
        ({"helices": 0}, {"helices": 2}),
        ([], _HELIX_SPANS),
    ),
    "deeptmhmm-gff3": Sample(
        "deeptmhmm",
        "##gff-version 3\n# alpha Length: 60\nalpha\tsignal\t1\t20\t\t\t\t\n"
        "alpha\toutside\t21\t60\t\t\t\t\n//\n# beta Length: 70\nbeta\tperiplasm\t1\t9\t\t\t\t\n"
        "beta\tBeta sheet\t10\t19\t\t\t\t\nbeta\toutside\t20\t70\t\t\t\t\n",
        ({"SP": 1}, {"SP": 0, "helices": 0}),
        (_SIGNAL_SPANS, [("inside", 1, 9), ("strand", 10, 19), ("outside", 20, 70)]),
    ),
    "deeptmhmm-3line": Sample(
        "deeptmhmm",
        f">alpha | SP\n{SEQUENCES['alpha']}\n{'S' * 20}{'O' * 40}\n"
        f">beta | TM\n{SEQUENCES['beta']}\n{'I' * 9}{'M' * 20}{'O' * 11}{'M' * 20}{'I' * 10}\n",
        _TOPOLOGY_MEASURES,
        (_SIGNAL_SPANS, _HELIX_SPANS),
    ),
    "tmbed-directed": Sample(
        "tmbed",
        f">alpha\n{SEQUENCES['alpha']}\n{'S' * 20}{'.' * 40}\n"
        f">beta\n{SEQUENCES['beta']}\n{'.' * 9}{'H' * 20}{'.' * 11}{'h' * 20}{'.' * 10}\n",
        _TOPOLOGY_MEASURES,
        (_SIGNAL_SPANS, _HELIX_SPANS),
    ),
    "tmbed-tabular": Sample(
        "tmbed",
        "".join(
            f">{name}\nAA\tPRD\tP(B)\tP(H)\tP(S)\tP(i)\tP(o)\n"
            + "".join(
                f"{residue}\t{label}\t0.20\t0.20\t0.20\t0.20\t0.20\n"
                for residue, label in zip(SEQUENCES[name], labels, strict=True)
            )
            for name, labels in (
                ("alpha", "S" * 20 + "o" * 40),
                ("beta", "i" * 9 + "H" * 20 + "o" * 11 + "H" * 20 + "i" * 10),
            )
        ),
        _TOPOLOGY_MEASURES,
        (_SIGNAL_SPANS, _HELIX_SPANS),
    ),
    "mitofates": Sample(
        "mitofates",
        "Sequence ID\tProbability of presequence\tPrediction\tCleavage site (processing enzyme)\t"
        "Net charge\n"
        "alpha\t0.410\tPossessing mitochondrial presequence\t18(MPP), 26(Oct1)\t0.111\t\n"
        "beta\t0.003\tNo mitochondrial presequence\t33(MPP)\t-0.020\t\n",
        ({"mTP": 0.41}, {"mTP": 0.003}),
        ([("mitochondrial_transit_peptide", 1, 26)], []),
    ),
    "multiloc2": Sample(
        "multiloc2",
        "MultiLoc2 Prediction Result\n\npredictor = MultiLoc2-HighRes\norigin = fungal\n\n"
        "alpha\textracellular: 0.8\tvacuolar: 0.15\tER: 0.05\tnuclear: 0.0\n"
        "beta\tplasma membrane: 0.55\tER: 0.44\tnuclear: 0.0\textracellular: 0.0\n",
        ({"extracellular": 0.8, "lysosome_vacuole": 0.15}, {"endoplasmic_reticulum": 0.44}),
    ),
    "cello": Sample(
        "cello",
        _CELLO_TEMPLATE.format("alpha", "3.500 *", "0.500")
        + _CELLO_TEMPLATE.format("beta", "0.000", "4.000 *"),
        ({"extracellular": 0.7, "cytoplasm": 0.1}, {"cell_membrane": 0.8}),
    ),
    "mulocdeep": Sample(
        "mulocdeep",
        _MULOCDEEP_TEMPLATE.format("alpha", 0.91, 0.04, "Secreted")
        + _MULOCDEEP_TEMPLATE.format("beta", 0.02, 0.77, "Membrane"),
        ({"extracellular": 0.91}, {"cell_membrane": 0.77, "endoplasmic_reticulum": 0.05}),
    ),
    "psortb-normal": Sample(
        "psortb",
        _PSORTB_TEMPLATE.format("alpha", "Cellwall")
        + _PSORTB_TEMPLATE.format("beta", "CytoplasmicMembrane"),
        ({"cell_wall": 0.96, "cytoplasm": 0.04}, {"cell_membrane": 0.96}),
    ),
    "psortb-long": Sample(
        "psortb",
        "SeqID\tSignal-_Localization\tCytoplasmicMembrane_Score\tPeriplasmic_Score\t"
        "Final_Localization\tFinal_Score\n"
        "alpha\tNon-Cytoplasmic\t0.24\t9.76\tPeriplasmic\t9.76\t\n"
        "beta\tUnknown\t10.00\t0.00\tCytoplasmicMembrane\t10.00\t\n",
        ({"periplasm": 0.976, "cell_membrane": 0.024}, {"cell_membrane": 1, "periplasm": 0}),
    ),
    "psortb-terse": Sample(
        "psortb",
        "SeqID\tLocalization\tScore\nalpha\tOuterMembrane\t9.49\nbeta\tCytoplasmicMembrane\t10.00\n",
        ({"outer_membrane": 0.949}, {"cell_membrane": 1}),
    ),
    "table-scores": Sample(
        "table",
        "id\tSecreted\tplasma membrane\tER\nalpha\t0.9\t0.1\t0\nbeta\tNA\t0.6\t0.55\n",
        ({"extracellular": 0.9, "endoplasmic_reticulum": 0}, {"cell_membrane": 0.6}),
    ),
    "table-locations": Sample(
        "table",
        "protein,length,location\nalpha,60,extracellular\nbeta,70,Cell membrane|Golgi\n",
        ({"extracellular": 1, "nucleus": 0}, {"cell_membrane": 1, "golgi": 1, "cytoplasm": 0}),
    ),
    "table-without-header": Sample(
        "table",
        "alpha Lysosome/Vacuole\nbeta endoplasmic reticulum\n",
        ({"lysosome_vacuole": 1}, {"endoplasmic_reticulum": 1, "golgi": 0}),
    ),
}


def parse_sample_opinions(sample_name):
    sample = SAMPLES[sample_name]
    return [record.opinion for record in parse_tool_output(sample.tool, sample.text)]
