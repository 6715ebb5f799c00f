from harness import Rig
from loopback import article, paragraphs


def test_a_frameset_has_the_chunks_of_its_frames_under_ids_of_its_own(serve, tmp_path):
    left = f"<main><h2 id=port>Port</h2><p>{paragraphs('port')[0]}</p></main>"
    frames = '<frameset><frame src="/left"><frame src="/right"></frameset>'
    site = serve({"/": frames, "/left": left, "/right": article("starboard")})
    rig = Rig(tmp_path, [site.url()], extract__chunks={"size": 500}).run()
    chunks = dict(rig.sql("SELECT url, chunks FROM pages"))
    whole, parts = chunks[site.url()], chunks[site.url("/left")] + chunks[site.url("/right")]
    assert [(each["headings"], each["text"]) for each in whole] == [(each["headings"], each["text"]) for each in parts]
    assert [(each["position"], each["anchor"]) for each in whole] == [(n, None) for n in range(len(parts))]
    assert (parts[0]["anchor"], parts[-1]["headings"]) == ("port", [])
    assert len({each["chunk_id"] for each in whole + parts}) == 2 * len(parts)
