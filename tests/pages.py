"""Driving the pages as a person does, by what they show."""

from playwright.sync_api import expect

from served import TOKEN

MARKUP = "<img src=x onerror=alert(1)>"


def sign_in(page, address="./"):
    page.goto(address)
    page.get_by_label("Access token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_be_focused()


def step(page, name):
    link = page.get_by_role("navigation", name="Steps").get_by_role("link", name=name)
    link.click()
    expect(link).to_have_attribute("aria-current", "step")


def go(page, name):
    page.get_by_role("navigation", name="Pages").get_by_role("link", name=name).click()


def give(chooser, name, content):
    chooser.set_input_files({"name": name, "mimeType": "text/plain", "buffer": content})


def table(page, content, name="cohort.tsv"):
    give(page.locator("#field-file"), name, content)


def upload(page, content, name="cohort.tsv"):
    step(page, "Dataset")
    table(page, content, name)


def field(page, label):
    return page.get_by_label(label, exact=True)


def figure(page, name):
    return page.locator("dl > div", has=page.get_by_text(name, exact=True)).locator("dd")


def click(page, name):
    page.get_by_role("button", name=name).click()


def agree(page, name):
    click(page.get_by_role("dialog"), name)


def downloaded(page, button):
    with page.expect_download() as download:
        click(page, button)
    return download.value


def finishes(page, title):
    expect(page.get_by_role("heading", level=1)).to_have_text(f"{title} finished")
    return page.frame_locator("iframe").locator("body")
