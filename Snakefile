import araflow


include: araflow.RULES


rule all:
    input:
        "reports/README.md",
