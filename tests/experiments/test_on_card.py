from experiments.benchmarks import on_card


def test_the_dry_run_does_every_part_on_a_core(capsys):
    on_card.main(dry_run=True)
    report = capsys.readouterr().out
    assert "failed" not in report
    assert "| `cartpole`, 64, plain |" in report
    assert "resumes to the same result" in report
    assert "| 64 | training on 1 CPU core |" in report
    assert "A sweep of 2 `cartpole` runs takes" in report
    *_, score, score_on_the_cpu, _ = report.strip().split("|")
    assert float(score) == float(score_on_the_cpu) > 0
